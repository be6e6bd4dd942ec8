package openstack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/gophercloud/gophercloud/v2"
)

// Microversion is the minor part of a version of Nova's API: 74 for 2.74.
type Microversion int

// The ends of the range of Nova's microversions.
const (
	OldestMicroversion Microversion = 1
	// LatestMicroversion is whatever is newest in the Nova that answers.
	LatestMicroversion Microversion = math.MaxInt32
)

// The headers that state a microversion. Nova prefers the first.
const (
	VersionHeader       = "OpenStack-API-Version"
	LegacyVersionHeader = "X-OpenStack-Nova-API-Version"
)

// ErrUnsupportedVersion is for a version that is well formed, but is not 2.1 or a later 2.x.
var ErrUnsupportedVersion = errors.New("the version is not one of Nova's")

var versionForm = regexp.MustCompile(`^([1-9]\d{0,5})\.([1-9]\d{0,5}|0)$`)

// ParseMicroversion reads "2.74" or "latest", as strictly as Nova does.
func ParseMicroversion(text string) (Microversion, error) {
	if text == "latest" {
		return LatestMicroversion, nil
	}
	parts := versionForm.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%.40q is not a microversion", text)
	}
	minor, _ := strconv.Atoi(parts[2]) // The pattern admits only digits.
	if parts[1] != "2" || Microversion(minor) < OldestMicroversion {
		return 0, ErrUnsupportedVersion
	}
	return Microversion(minor), nil
}

func (v Microversion) String() string {
	if v == LatestMicroversion {
		return "latest"
	}
	return "2." + strconv.Itoa(int(v))
}

// SetHeaders sets both version headers.
func (v Microversion) SetHeaders(header http.Header) {
	header.Set(VersionHeader, "compute "+v.String())
	header.Set(LegacyVersionHeader, v.String())
}

// Header returns the headers of a request that is relayed at this microversion, with a caller's tokens.
func (v Microversion) Header(others http.Header, token, serviceToken string) http.Header {
	header := http.Header{authTokenHeader: {token}}
	maps.Copy(header, others)
	if v.SetHeaders(header); serviceToken != "" {
		header.Set("X-Service-Token", serviceToken)
	}
	return header
}

// NewestMicroversion returns the one that "latest" stands for. An upgrade of Nova shows within a minute.
func (s *Session) NewestMicroversion(ctx context.Context) (Microversion, error) {
	text, err := s.versions.Get(ctx, "", func(ctx context.Context) (string, time.Duration, error) {
		root, err := s.NovaURL(ctx)
		if err != nil {
			return "", 0, err
		}
		var document struct{ Version struct{ Version string } }
		err = s.Nova().Use(ctx, func(nova *gophercloud.ServiceClient) error {
			_, err := nova.Get(ctx, root.String()+"/", &document, nil) //nolint:bodyclose // gophercloud closes it.
			return err
		})
		return document.Version.Version, time.Minute, err
	})
	if err != nil {
		return 0, err
	}
	return ParseMicroversion(text)
}
