# shellcheck shell=bash
# Berth's DevStack plugin. DevStack sources it as `plugin.sh MODE [PHASE]`. See README.md.

berth_binary=$BERTH_DIR/bin/berth
berth_url=http://$SERVICE_HOST:$BERTH_PORT
berth_clouds=$OPENSTACKCLIENT_CONF_DIR/clouds.yaml

function berth_admin {
    openstack --os-cloud devstack-admin "$@"
}

# shellcheck source=simulated.sh
source "$BERTH_DIR/test/devstack/simulated.sh"
# shellcheck source=tests.sh
source "$BERTH_DIR/test/devstack/tests.sh"

# A distribution's Go may be too old to build Berth, or even to switch toolchains
# (Debian 12 has 1.19). But any Go can fetch a toolchain as a module, and check its hash.
function install_berth_go {
    [[ $(head -n 1 "$BERTH_GO_DIR/VERSION" 2>/dev/null) != "go$BERTH_GO_VERSION" ]] || return 0
    if ! command -v go >/dev/null; then
        if is_ubuntu; then install_package golang-go; else install_package golang; fi
    fi
    local module
    module=golang.org/toolchain@v0.0.1-go$BERTH_GO_VERSION.linux-$(go env GOHOSTARCH)
    (cd / && go mod download "$module")
    rm -rf "$BERTH_GO_DIR"
    cp -r --no-preserve=mode "$(go env GOMODCACHE)/$module" "$BERTH_GO_DIR"
    chmod -R +x "$BERTH_GO_DIR/bin" "$BERTH_GO_DIR/pkg/tool"
}

function install_berth {
    install_berth_go
    install_package make
    PATH=$BERTH_GO_DIR/bin:$PATH make -C "$BERTH_DIR" build
    pip_install "$BERTH_DIR/etc/nova-shim"
}

# Berth reads nova.conf first, so this file holds only what Nova does not know.
function configure_berth {
    sudo install -d -o "$STACK_USER" "$BERTH_CONF_DIR" "$BERTH_STATE_DIR"
    local conf=$BERTH_CONF_DIR/berth.conf
    iniset "$conf" server listen "$SERVICE_LISTEN_ADDRESS:$BERTH_PORT"
    iniset "$conf" source os_cloud berth
    iniset "$conf" store data_dir "$BERTH_STATE_DIR"
    iniset "$conf" access read admin,service,reader@system
    iniset "$conf" access admin admin
    iniset "$conf" filter_scheduler extra_filters VolumeAffinityFilter,CapacityFilter
}

function configure_nova_for_berth {
    local policy=$NOVA_CONF_DIR/policy.yaml
    if ! grep -qs service_roles:service "$policy"; then
        cat "$BERTH_DIR/etc/nova/policy.yaml" >>"$policy"
    fi
    iniset "$NOVA_CONF" keystone_authtoken service_token_roles_required True
}

# berth_extend_list FILE SECTION OPTION SAMPLE: end the list in FILE as the one in
# SAMPLE ends. If FILE has none, the sample's is taken, which begins with the default.
function berth_extend_list {
    local own sample
    own=$(iniget "$1" "$2" "$3")
    sample=$(iniget "$4" "$2" "$3")
    own=${own:-$sample}
    [[ ,${own// /}, == *",${sample##*,},"* ]] || own=${own%,},${sample##*,}
    iniset "$1" "$2" "$3" "$own"
}

# configure_nova_shim FILE: its credentials are those of [placement].
function configure_nova_shim {
    local available sample=$BERTH_DIR/etc/nova-shim/nova.conf
    read -ra available <<<"$(iniget_multiline "$1" filter_scheduler available_filters)"
    if [[ " ${available[*]} " != *" berth_nova.filter.BerthFilter "* ]]; then
        iniset_multiline "$1" filter_scheduler available_filters \
            "${available[@]:-nova.scheduler.filters.all_filters}" berth_nova.filter.BerthFilter
    fi
    berth_extend_list "$1" filter_scheduler enabled_filters "$sample"
    berth_extend_list "$1" filter_scheduler weight_classes "$sample"
    iniset "$1" berth url "$berth_url"
    if [[ $BERTH_NOVA_SHIM == shadow ]]; then iniset "$1" berth shadow True; fi
}

# This runs after the schedulers have started, because DevStack applies the
# post-config sections of local.conf, and any lists in them, after a plugin's.
function configure_schedulers_for_berth {
    berth_extend_list "$CINDER_CONF" DEFAULT scheduler_default_filters "$BERTH_DIR/etc/cinder/berth.conf"
    restart_service devstack@c-sch
    if [[ $BERTH_NOVA_SHIM != False ]]; then
        configure_nova_shim "$NOVA_CONF"
        restart_service devstack@n-sch
    fi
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

if is_service_enabled berth; then
    case "$1 ${2:-}" in
        "stack pre-install")
            [[ $BERTH_NOVA_SHIM =~ ^(True|False|shadow)$ ]] || die "$LINENO" "BERTH_NOVA_SHIM must be True, False or shadow"
            ;;
        "stack install")
            echo_summary "Building Berth"
            install_berth
            ;;
        "stack post-config")
            echo_summary "Configuring Berth"
            configure_berth
            configure_nova_for_berth
            if [[ $BERTH_SIMULATE == True ]]; then configure_simulated_backends; fi
            ;;
        "stack extra")
            echo_summary "Starting Berth"
            start_berth
            configure_schedulers_for_berth
            create_berth_region
            ;;
        "stack test-config")
            if [[ $BERTH_PREPARE_TESTS == True ]]; then prepare_berth_tests; fi
            ;;
        "unstack ")
            stop_process berth
            allow_cleanup_without_target
            ;;
        "clean ")
            sudo rm -rf "$BERTH_CONF_DIR" "$BERTH_STATE_DIR" "$BERTH_GO_DIR"
            allow_cleanup_without_target
            ;;
    esac
fi
