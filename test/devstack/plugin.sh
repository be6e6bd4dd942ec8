# shellcheck shell=bash
# Berth's DevStack plugin. DevStack sources it as `plugin.sh MODE [PHASE]`. See README.md.

berth_binary=$BERTH_DIR/bin/berth
berth_url=http://$SERVICE_HOST:$BERTH_PORT
berth_clouds=$OPENSTACKCLIENT_CONF_DIR/clouds.yaml

function berth_admin {
    openstack --os-cloud devstack-admin "$@"
}

# Any Go from 1.21 on fetches the release that go.mod names.
function install_berth {
    if ! command -v go >/dev/null; then
        if is_ubuntu; then install_package golang-go; else install_package golang; fi
    fi
    GOTOOLCHAIN=auto make -C "$BERTH_DIR" build
}

# Berth reads nova.conf first, so this file holds only what Nova does not know.
function configure_berth {
    sudo install -d -o "$STACK_USER" "$BERTH_CONF_DIR" "$BERTH_STATE_DIR"
    local conf=$BERTH_CONF_DIR/berth.conf
    iniset "$conf" server listen "$SERVICE_LISTEN_ADDRESS:$BERTH_PORT"
    iniset "$conf" source os_cloud berth
    iniset "$conf" store data_dir "$BERTH_STATE_DIR"
    iniset "$conf" filter_scheduler extra_filters VolumeAffinityFilter,CapacityFilter
}

function configure_nova_for_berth {
    local policy=$NOVA_CONF_DIR/policy.yaml
    if ! grep -qs service_roles:service "$policy"; then
        cat "$BERTH_DIR/etc/nova/policy.yaml" >>"$policy"
    fi
    iniset "$NOVA_CONF" keystone_authtoken service_token_roles_required True
}

# append_for_shim OPTION: end Nova's list, or else its default, as the shim's sample does.
function append_for_shim {
    local own sample
    own=$(iniget "$NOVA_CONF" filter_scheduler "$1")
    sample=$(iniget "$BERTH_DIR/etc/nova-shim/nova.conf" filter_scheduler "$1")
    iniset "$NOVA_CONF" filter_scheduler "$1" "${own:-${sample%,*}},${sample##*,}"
}

# Its credentials are those of [placement].
function configure_nova_shim {
    pip_install "$BERTH_DIR/etc/nova-shim"
    iniset_multiline "$NOVA_CONF" filter_scheduler available_filters \
        nova.scheduler.filters.all_filters berth_nova.filter.BerthFilter
    append_for_shim enabled_filters
    append_for_shim weight_classes
    iniset "$NOVA_CONF" berth url "$berth_url"
    if [[ $BERTH_NOVA_SHIM == shadow ]]; then iniset "$NOVA_CONF" berth shadow True; fi
}

function configure_cinder_for_berth {
    iniset "$CINDER_CONF" DEFAULT scheduler_default_filters \
        "$(iniget "$BERTH_DIR/etc/cinder/berth.conf" DEFAULT scheduler_default_filters)"
}

# berth_add_cloud NAME REGION USER PASSWORD PROJECT: add an entry to DevStack's clouds.yaml.
function berth_add_cloud {
    local ca=()
    if [[ -f $SSL_BUNDLE_FILE ]]; then ca=(--os-cacert "$SSL_BUNDLE_FILE"); fi
    $PYTHON "$TOP_DIR/tools/update_clouds_yaml.py" --file "$berth_clouds" "${ca[@]}" \
        --os-auth-url "$KEYSTONE_SERVICE_URI" --os-cloud "$1" --os-region-name "$2" \
        --os-username "$3" --os-password "$4" --os-project-name "$5"
}

# The region has the cloud's public endpoints, with Berth in Nova's place.
function create_berth_region {
    local endpoints endpoint service url
    # Not `region show`, which answers with the only region, whichever is asked for.
    if ! grep -Fx "$BERTH_REGION" <<<"$(berth_admin region list -f value -c Region)"; then
        berth_admin region create "$BERTH_REGION"
    fi
    endpoints=$(berth_admin endpoint list --region "$REGION_NAME" --interface public -f value -c "Service Type" -c URL)
    mapfile -t endpoints <<<"$endpoints"
    for endpoint in "${endpoints[@]}"; do
        read -r service url <<<"$endpoint"
        if [[ $service == compute ]]; then url=$berth_url/v2.1; fi
        get_or_create_endpoint "$service" "$BERTH_REGION" "$url"
    done
    berth_add_cloud devstack-berth "$BERTH_REGION" demo "$ADMIN_PASSWORD" demo
}

function start_berth {
    create_service_user berth admin
    berth_add_cloud berth "$REGION_NAME" berth "$SERVICE_PASSWORD" "$SERVICE_PROJECT_NAME"
    run_process berth "$berth_binary serve --config $NOVA_CONF --config $BERTH_CONF_DIR/berth.conf"
    wait_for_service "$SERVICE_TIMEOUT" "$berth_url/readyz" || die "$LINENO" "Berth did not become ready"
}

function prepare_berth_tests {
    local project
    if ! berth_admin network show berth; then
        berth_admin network create --share berth
        berth_admin subnet create --network berth --subnet-range 10.87.80.0/24 berth
    fi
    for project in demo alt_demo; do
        berth_admin quota set --instances 100 --cores 100 --ports 200 --volumes 50 --server-group-members 100 "$project"
    done
    printf 'export BERTH_TEST_%s=%q\n' \
        CLOUDS_YAML "$berth_clouds" ADMIN_CLOUD devstack-admin SERVICE_CLOUD berth \
        MEMBER_CLOUD devstack STRANGER_CLOUD devstack-alt-member \
        FLAVOR cirros256 IMAGE "$DEFAULT_IMAGE_NAME" NETWORK berth \
        CONTROL "$BERTH_DIR/test/devstack/control" >"$BERTH_CONF_DIR/testrc"
}

if is_service_enabled berth; then
    case "$1 ${2:-}" in
        "stack install")
            echo_summary "Building Berth"
            install_berth
            ;;
        "stack post-config")
            echo_summary "Configuring Berth"
            configure_berth
            configure_nova_for_berth
            case $BERTH_NOVA_SHIM in
                True | shadow) configure_nova_shim ;;
                False) ;;
                *) die "$LINENO" "BERTH_NOVA_SHIM must be True, False or shadow" ;;
            esac
            configure_cinder_for_berth
            ;;
        "stack extra")
            echo_summary "Starting Berth"
            start_berth
            create_berth_region
            ;;
        "stack test-config")
            if [[ $BERTH_PREPARE_TESTS == True ]]; then prepare_berth_tests; fi
            ;;
        "unstack ")
            stop_process berth
            ;;
        "clean ")
            sudo rm -rf "$BERTH_CONF_DIR" "$BERTH_STATE_DIR"
            ;;
    esac
fi
