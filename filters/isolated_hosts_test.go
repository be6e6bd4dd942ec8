package filters

import (
	"testing"

	"github.com/berth/berth/hoststate"
)

func TestIsolatedHostsFilter(t *testing.T) {
	loose := Options{IsolatedHosts: []string{"vault", "gone"}, IsolatedImages: []string{"secret"}}
	strict := loose
	strict.RestrictIsolatedHosts = true
	secret := request{Image: hoststate.Image{ID: "secret"}}
	run(t, "IsolatedHostsFilter", hoststate.Cloud{Hosts: named("open", "vault")}, map[string]scenario{
		"other image, unrestricted": {options: loose},
		"other image": {
			options: strict, pass: []string{"open"}, reasons: texts{"vault": "is set aside for isolated images"},
		},
		"isolated image": {options: loose, req: secret, pass: []string{"vault"},
			reasons: texts{"open": "is not an isolated host, and the image is isolated"}},
		"no isolated host": {options: Options{IsolatedImages: []string{"secret"}}, req: secret, pass: nobody},
	})
}
