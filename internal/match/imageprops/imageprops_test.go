package imageprops

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGet(t *testing.T) {
	image := map[string]string{"architecture": "AMD64", "vm_mode": "pv", "hw_vm_mode": "HV", "os_distro": "Debian"}
	for name, want := range map[string]string{"hw_architecture": "x86_64", "hw_vm_mode": "hvm", "os_distro": "Debian",
		"img_hv_type": ""} {
		assert.Equal(t, want, Get(image, name), name)
	}
}

func TestPairs(t *testing.T) {
	assert.Equal(t, []string{"hw_boot_menu=False", "hw_cpu_cores=4", "hw_pmu=True", "os_distro=rhel", "os_type=linux"},
		Pairs(map[string]string{
			"hw_boot_menu": "never", "hw_pmu": "Yes", "hw_cpu_cores": "04", "hw_video_ram": "much",
			"vmware_ostype": "rhel", "os_type": "Linux", "colour": "red",
		}))
}
