package boot

import (
	"errors"
	"net/http"
	"strings"

	"github.com/berth/berth/internal/openstack"
)

// The microversions at which a boot changes shape.
const (
	sinceDescription openstack.Microversion = 19
	sinceDeviceTags  openstack.Microversion = 32
	sinceNetworks    openstack.Microversion = 37 // required from here on, and may be a word
	sinceTagsAgain   openstack.Microversion = 42
	sinceServerTags  openstack.Microversion = 52
	sinceNoFiles     openstack.Microversion = 57
	sinceMultiattach openstack.Microversion = 60
	sinceCertificate openstack.Microversion = 63
	sinceVolumeType  openstack.Microversion = 67
	sincePortNeeds   openstack.Microversion = 72
	sinceHost        openstack.Microversion = 74
)

// MicroversionOf reads a request's two version headers, ranked as Nova ranks them.
func MicroversionOf(header http.Header) (openstack.Microversion, error) {
	text, stated := statedVersion(header)
	if !stated {
		return openstack.OldestMicroversion, nil
	}
	switch version, err := openstack.ParseMicroversion(text); {
	case errors.Is(err, openstack.ErrUnsupportedVersion):
		message := "Version " + text + " is not supported by the API. Minimum is 2.1."
		return 0, &Fault{Status: http.StatusNotAcceptable, Message: message}
	case err != nil:
		return 0, invalidf("API Version String %.40q is of invalid format. Must be of format MajorNum.MinorNum.", text)
	default:
		return version, nil
	}
}

// statedVersion takes the last entry for the compute service.
func statedVersion(header http.Header) (text string, stated bool) {
	for entry := range strings.SplitSeq(strings.Join(header.Values(openstack.VersionHeader), ","), ",") {
		if words := strings.Fields(entry); len(words) > 1 && strings.EqualFold(words[0], "compute") {
			text, stated = strings.Join(words[1:], " "), true
		}
	}
	if legacy := header.Values(openstack.LegacyVersionHeader); !stated && len(legacy) > 0 {
		last := legacy[len(legacy)-1]
		return strings.TrimSpace(last[strings.LastIndexByte(last, ',')+1:]), true
	}
	return text, stated
}
