# shellcheck shell=bash
# What `make test-openstack` needs of a DevStack. Sourced by plugin.sh.

function prepare_berth_tests {
    local project shim_conf=$BERTH_CONF_DIR/nova-shim.conf
    if ! berth_admin network show berth; then
        berth_admin network create --share berth
        berth_admin subnet create --network berth --subnet-range 10.87.80.0/24 berth
    fi
    # No test logs in to a guest, so an empty disk will do.
    if ! berth_admin image show berth; then
        truncate --size 1M "$DATA_DIR/berth.img"
        berth_admin image create --public --disk-format raw --file "$DATA_DIR/berth.img" berth
    fi
    for project in demo alt_demo; do
        berth_admin quota set --instances 200 --cores 200 --ram -1 --server-group-members 100 \
            --ports 200 --volumes 200 --gigabytes -1 "$project"
    done

    # With this file `control shim` starts nova-scheduler.
    cp "$NOVA_CONF" "$shim_conf"
    BERTH_NOVA_SHIM=True configure_nova_shim "$shim_conf"

    {
        printf 'export BERTH_TEST_%s=%q\n' \
            CLOUDS_YAML "$OPENSTACKCLIENT_CONF_DIR/clouds.yaml" ADMIN_CLOUD devstack-admin SERVICE_CLOUD berth \
            MEMBER_CLOUD devstack STRANGER_CLOUD devstack-alt-member \
            FLAVOR cirros256 IMAGE berth NETWORK berth \
            CONTROL "$BERTH_DIR/test/devstack/control" SHIM_CONF "$shim_conf"
        # shellcheck disable=SC2016
        printf 'export PATH=%q:%q:"$PATH"\n' "$BERTH_GO_DIR/bin" "$ETCD_BIN_DIR"
    } >"$BERTH_CONF_DIR/testrc"
}
