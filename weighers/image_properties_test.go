package weighers

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
)

func TestImagePropertiesWeigher(t *testing.T) {
	cloud := hoststate.Cloud{Hosts: []hoststate.Host{
		{
			Name: "alike", ImageProperties: map[string]int64{"os_distro=debian": 3, "hw_architecture=x86_64": 4,
				"colour=red": 9},
		},
		{Name: "empty"},
		{Name: "other", ImageProperties: map[string]int64{"os_distro=fedora": 5, "hw_architecture=x86_64": 1}},
	}}
	req := hoststate.Request{
		Image: hoststate.Image{
			Properties: map[string]string{"os_distro": "debian", "architecture": "amd64", "colour": "red"},
		},
	}
	for name, c := range map[string]struct {
		multiplier float64
		setting    []string
		want       []float64
	}{
		"off":                        {},
		"every property counts once": {multiplier: -1, want: []float64{7, 0, 1}},
		"only those in the setting":  {multiplier: 1, setting: []string{"os_distro=10"}, want: []float64{30, 0, 0}},
	} {
		options := Options{
			ImagePropsWeightSetting: c.setting, Multipliers: map[string]float64{imagePropsMultiplier: c.multiplier},
		}
		assert.Equal(t, c.want, scores(t, prepare(t, ImageProperties, options, req), cloud), name)
	}
}
