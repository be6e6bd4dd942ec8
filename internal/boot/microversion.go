package boot

import (
	"context"
	"fmt"
	"maps"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/openstack"
)

// Microversion is the minor part of a version of Nova's API: 74 for 2.74.
type Microversion int

// The microversions at which a boot changes shape.
const (
	Oldest           Microversion = 1
	sinceDescription Microversion = 19
	sinceDeviceTags  Microversion = 32
	sinceNetworks    Microversion = 37 // required from here on, and may be a word
	sinceTagsAgain   Microversion = 42
	sinceServerTags  Microversion = 52
	sinceNoFiles     Microversion = 57
	sinceMultiattach Microversion = 60
	sinceCertificate Microversion = 63
	sinceVolumeType  Microversion = 67
	sincePortNeeds   Microversion = 72
	sinceHost        Microversion = 74
	// Latest is whatever is newest in the Nova that answers.
	Latest Microversion = math.MaxInt32
)

const (
	versionHeader       = "OpenStack-API-Version"
	legacyVersionHeader = "X-OpenStack-Nova-API-Version"
)

var versionForm = regexp.MustCompile(`^([1-9]\d{0,5})\.([1-9]\d{0,5}|0)$`)

// MicroversionOf reads a request's two version headers, ranked as Nova ranks them.
func MicroversionOf(header http.Header) (Microversion, error) {
	text, stated := statedVersion(header)
	if !stated {
		return Oldest, nil
	}
	if text == "latest" {
		return Latest, nil
	}
	parts := versionForm.FindStringSubmatch(text)
	if parts == nil {
		return 0, invalidf("API Version String %.40q is of invalid format. Must be of format MajorNum.MinorNum.", text)
	}
	minor, _ := strconv.Atoi(parts[2])
	if parts[1] != "2" || Microversion(minor) < Oldest {
		return 0, &Fault{
			Status: http.StatusNotAcceptable, Message: "Version " + text + " is not supported by the API. Minimum is 2.1.",
		}
	}
	return Microversion(minor), nil
}

// statedVersion takes the last entry for the compute service.
func statedVersion(header http.Header) (text string, stated bool) {
	for entry := range strings.SplitSeq(strings.Join(header.Values(versionHeader), ","), ",") {
		if words := strings.Fields(entry); len(words) > 1 && strings.EqualFold(words[0], "compute") {
			text, stated = strings.Join(words[1:], " "), true
		}
	}
	if legacy := header.Values(legacyVersionHeader); !stated && len(legacy) > 0 {
		last := legacy[len(legacy)-1]
		return strings.TrimSpace(last[strings.LastIndexByte(last, ',')+1:]), true
	}
	return text, stated
}

func (v Microversion) String() string {
	if v == Latest {
		return "latest"
	}
	return "2." + strconv.Itoa(int(v))
}

// Stamp sets both version headers.
func (v Microversion) Stamp(header http.Header) {
	header.Set(versionHeader, "compute "+v.String())
	header.Set(legacyVersionHeader, v.String())
}

// NovaVersions tells which microversions a Nova has.
type NovaVersions struct{ Session *openstack.Session }

// Newest returns the microversion that [Latest] stands for.
func (n NovaVersions) Newest(ctx context.Context) (newest Microversion, _ error) {
	text, err := n.Session.NewestNovaVersion(ctx)
	if err == nil {
		newest, err = MicroversionOf(http.Header{http.CanonicalHeaderKey(legacyVersionHeader): {text}})
	}
	if err != nil {
		return 0, unavailable("Nova cannot be reached.", fmt.Errorf("read its newest microversion: %w", err))
	}
	return newest, nil
}

// Header returns the headers of a request that is relayed at this microversion, with a caller's tokens.
func (v Microversion) Header(others http.Header, token, serviceToken string) http.Header {
	header := http.Header{"X-Auth-Token": {token}}
	maps.Copy(header, others)
	if v.Stamp(header); serviceToken != "" {
		header.Set("X-Service-Token", serviceToken)
	}
	return header
}
