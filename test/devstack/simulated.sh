# shellcheck shell=bash
# The lab's disk and switch drivers, for a DevStack whose hypervisor is the fake one.
# They need no kernel module and no agent. Sourced by plugin.sh.

function configure_simulated_backends {
    [[ $VIRT_DRIVER == fake ]] || die "$LINENO" "BERTH_SIMULATE needs VIRT_DRIVER=fake"
    local packages i backends=()
    packages=$("$NOVA_BIN_DIR/python3" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
    echo "$BERTH_DIR/test/lab/openstack.d" | sudo tee "$packages/berth-lab.pth"

    # One pool for each fake host, under that host's name. All serve the default volume type.
    for ((i = 1; i <= NUMBER_FAKE_NOVA_COMPUTE; i++)); do
        iniset "$CINDER_CONF" "disk$i" volume_driver lab_volume.Driver
        iniset "$CINDER_CONF" "disk$i" volume_backend_name "$(iniget "$CINDER_CONF" DEFAULT default_volume_type)"
        iniset "$CINDER_CONF" "disk$i" backend_host "$HOSTNAME$i"
        backends+=("disk$i")
    done
    iniset "$CINDER_CONF" DEFAULT enabled_backends "$(IFS=, && echo "${backends[*]}")"
    iniset "/$Q_PLUGIN_CONF_FILE" ml2 mechanism_drivers lab
}

# DevStack sets Cinder up with no iSCSI target, but dies when it cleans up after a helper that it does not know.
function allow_cleanup_without_target {
    if [[ $CINDER_TARGET_HELPER == fake ]]; then CINDER_TARGET_HELPER=lioadm; fi
}
