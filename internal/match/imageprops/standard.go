package imageprops

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/match/specmatch"
)

// The properties that Nova defines, by type. Those that hold lists are left out.
var (
	booleans = strings.Fields(`
		hw_boot_menu hw_ephemeral_encryption hw_firmware_stateless hw_ipxe_boot hw_locked_memory hw_mem_encryption
		hw_pmu hw_qemu_guest_agent hw_time_hpet hw_vif_multiqueue_enabled hw_virtio_packed_ring img_bdm_v2
		img_bittorrent img_cache_in_nova img_hide_hypervisor_id img_linked_clone img_use_agent os_require_quiesce
		os_skip_agent_inject_files_at_boot os_skip_agent_inject_ssh`)
	integers = strings.Fields(`
		hw_cpu_cores hw_cpu_max_cores hw_cpu_max_sockets hw_cpu_max_threads hw_cpu_sockets hw_cpu_threads hw_device_id
		hw_maxphysaddr_bits hw_numa_nodes hw_redirected_usb_ports hw_serial_port_count hw_video_ram
		img_compression_level img_version`)
	texts = strings.Fields(`
		hw_architecture hw_auto_disk_config hw_cdrom_bus hw_cpu_policy hw_cpu_realtime_mask hw_cpu_thread_policy
		hw_disk_bus hw_disk_type hw_emulation_architecture hw_ephemeral_encryption_format
		hw_ephemeral_encryption_secret_uuid hw_firmware_type hw_floppy_bus hw_input_bus hw_machine_type
		hw_maxphysaddr_mode hw_mem_encryption_model hw_mem_page_size hw_pci_numa_affinity_policy hw_pointer_model
		hw_rescue_bus hw_rescue_device hw_rng_model hw_scsi_model hw_sound_model hw_tpm_model hw_tpm_version
		hw_usb_model hw_video_model hw_vif_model hw_viommu_model hw_vm_mode hw_watchdog_action img_config_drive
		img_hv_requested_version img_hv_type img_owner_id img_root_device_name img_signature
		img_signature_certificate_uuid img_signature_hash_method img_signature_key_type os_admin_user os_command_line
		os_distro os_secure_boot os_type`)
)

// Standard returns the properties that Nova defines, under their current names
// and as Nova prints them. Nova's scheduler sees no others.
func Standard(properties map[string]string) map[string]string {
	standard := map[string]string{}
	for name := range properties {
		if current, renamed := currentNames[name]; renamed {
			name = current
		}
		switch value := Get(properties, name); {
		case slices.Contains(texts, name):
			standard[name] = value
		case slices.Contains(booleans, name):
			standard[name] = "False"
			if specmatch.IsTrue(value) {
				standard[name] = "True"
			}
		case slices.Contains(integers, name):
			if n, err := strconv.Atoi(strings.TrimSpace(value)); err == nil {
				standard[name] = strconv.Itoa(n)
			}
		}
	}
	return standard
}

// Pairs returns the standard properties as sorted name=value texts.
func Pairs(properties map[string]string) (pairs []string) {
	for name, value := range Standard(properties) {
		pairs = append(pairs, name+"="+value)
	}
	slices.Sort(pairs)
	return pairs
}

// IsZero reports whether a value from Standard is empty, false or 0.
func IsZero(name, value string) bool {
	return value == "" || value == "False" && slices.Contains(booleans, name) ||
		value == "0" && slices.Contains(integers, name)
}
