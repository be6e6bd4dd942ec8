# shellcheck shell=bash
# Every configuration file of the lab. Sourced by ../openstack; rewritten by each `up`.

credentials() { # SECTION: how one service signs in to another
  cat <<CONF
[$1]
auth_type = password
auth_url = $AUTH_URL
username = service
password = $PASSWORD
project_name = service
user_domain_name = Default
project_domain_name = Default
region_name = RegionOne
CONF
}

common() { # DATABASE: sections that all services but Keystone share
  cat <<CONF
[DEFAULT]
log_file = /dev/stderr
[database]
connection = $DB_URL/$1
[oslo_concurrency]
lock_path = $RUN/locks
[oslo_messaging_notifications]
driver = noop
$(credentials keystone_authtoken)
www_authenticate_uri = $AUTH_URL
memcached_servers = $IP:$MEMCACHED
service_token_roles_required = true
CONF
}

write_base_config() {
  cat >"$ETC/mariadb.cnf" <<CONF
[mysqld]
datadir = $DATA/mariadb
bind-address = $IP
port = $MARIADB
socket = mariadb.sock
init-file = $ETC/mariadb.sql
skip-name-resolve
character-set-server = utf8mb3
max-connections = 2000
event-scheduler = ON
# Under the default, nodes that first report their PCI devices together deadlock.
transaction-isolation = READ-COMMITTED
innodb-buffer-pool-size = 256M
innodb-flush-log-at-trx-commit = 0
innodb-file-per-table = OFF
CONF
  {
    echo "CREATE USER IF NOT EXISTS lab@'$IP' IDENTIFIED BY '$PASSWORD';"
    echo "GRANT ALL ON *.* TO lab@'$IP';"
    printf 'CREATE DATABASE IF NOT EXISTS %s;\n' \
      keystone placement glance neutron nova nova_api nova_cell0 nova_cell2 cinder
  } >"$ETC/mariadb.sql"

  echo '[].' >"$ETC/rabbitmq.plugins"
  cat >"$ETC/rabbitmq.conf" <<CONF
listeners.tcp.1 = $IP:$AMQP
distribution.listener.interface = $IP
load_definitions = $ETC/rabbitmq.json
CONF
  local all='"user": "lab", "configure": ".*", "write": ".*", "read": ".*"'
  cat >"$ETC/rabbitmq.json" <<CONF
{"users": [{"name": "lab", "password": "$PASSWORD", "tags": "administrator"}],
 "vhosts": [{"name": "/"}, {"name": "cell2"}],
 "permissions": [{"vhost": "/", $all}, {"vhost": "cell2", $all}]}
CONF
}

write_keystone_config() {
  cat >"$ETC/keystone.conf" <<CONF
[DEFAULT]
log_file = /dev/stderr
[database]
connection = $DB_URL/keystone
[cache]
backend = dogpile.cache.memcached
memcache_servers = $IP:$MEMCACHED
[identity]
password_hash_rounds = 4
[fernet_tokens]
key_repository = $DATA/fernet-keys
[fernet_receipts]
key_repository = $DATA/fernet-keys
[credential]
key_repository = $DATA/credential-keys
CONF
}

write_placement_config() {
  cat >"$ETC/placement.conf" <<CONF
[placement_database]
connection = $DB_URL/placement
# A write that is retried needs a second connection. With fewer than two for each thread, a burst deadlocks.
max_overflow = 40
$(common placement)
CONF
}

write_glance_config() {
  cat >"$ETC/glance-api.conf" <<CONF
[DEFAULT]
bind_host = $IP
bind_port = $GLANCE
workers = 1
enabled_backends = file:file
enabled_import_methods = [glance-direct]
[glance_store]
default_backend = file
[file]
filesystem_store_datadir = $DATA/glance/images
[os_glance_staging_store]
filesystem_store_datadir = $DATA/glance/staging
[os_glance_tasks_store]
filesystem_store_datadir = $DATA/glance/tasks
[paste_deploy]
config_file = $(paste_file glance)
flavor = keystone
$(common glance)
CONF
}

write_neutron_config() {
  cat >"$ETC/neutron.conf" <<CONF
[DEFAULT]
bind_host = $IP
bind_port = $NEUTRON
api_workers = 1
rpc_workers = 0
rpc_state_report_workers = 0
api_paste_config = $(paste_file neutron)
state_path = $DATA/neutron
transport_url = $AMQP_URL
core_plugin = ml2
service_plugins = segments
dhcp_agent_notification = false
notify_nova_on_port_status_changes = false
notify_nova_on_port_data_changes = false
[ml2]
type_drivers = local
tenant_network_types = local
mechanism_drivers = lab
extension_drivers = port_security
[quotas]
quota_port = -1
$(credentials nova)
$(credentials placement)
$(common neutron)
CONF
}

# Nova's default, and the two filters that the nodes' hardware calls for.
NOVA_FILTERS=ComputeFilter,ComputeCapabilitiesFilter,ImagePropertiesFilter,ServerGroupAntiAffinityFilter
NOVA_FILTERS+=,ServerGroupAffinityFilter,NUMATopologyFilter,PciPassthroughFilter

cell2_settings() {
  printf '[DEFAULT]\ntransport_url = %s\n[database]\nconnection = %s\n' "$CELL2_AMQP_URL" "$CELL2_DB_URL"
}

write_nova_config() {
  cell2_settings >"$ETC/cell2.conf"
  cat >"$ETC/nova.conf" <<CONF
[DEFAULT]
host = controller
my_ip = $IP
state_path = $DATA/nova
transport_url = $AMQP_URL
enabled_apis = osapi_compute
osapi_compute_listen = $IP
osapi_compute_listen_port = $NOVA
osapi_compute_workers = 2
metadata_listen = $IP
compute_driver = lab.Driver
initial_ram_allocation_ratio = 1.0
initial_cpu_allocation_ratio = 4.0
vif_plugging_timeout = 0
manager_shutdown_timeout = 1
report_interval = 4
block_device_allocate_retries_interval = 1
[api_database]
connection = $DB_URL/nova_api
[wsgi]
api_paste_config = $(paste_file nova)
[oslo_policy]
policy_file = $ETC/nova-policy.yaml
[conductor]
workers = 1
[scheduler]
workers = 2
[filter_scheduler]
enabled_filters = $NOVA_FILTERS
[pci]
device_spec = {"vendor_id": "1234", "product_id": "0001"}
alias = {"name": "accelerator", "vendor_id": "1234", "product_id": "0001", "device_type": "type-PCI"}
[compute]
live_migration_wait_for_vif_plug = false
[vnc]
enabled = false
[quota]
instances = -1
cores = -1
ram = -1
server_groups = -1
server_group_members = -1
$(credentials placement)
$(credentials neutron)
$(credentials cinder | sed 's/^region_name/os_&/')
$(credentials service_user)
send_service_user_token = true
$(common nova)
CONF
  cat "${LAB_NOVA_CONF:-/dev/null}" >"$ETC/nova-extra.conf"
  : >"$ETC/nova-added.conf"
  cat "${LAB_NOVA_POLICY:-$BERTH_ETC/nova/policy.yaml}" >"$ETC/nova-policy.yaml"
}

write_cinder_config() {
  cat >"$ETC/cinder.conf" <<CONF
[DEFAULT]
host = controller
my_ip = $IP
state_path = $DATA/cinder
transport_url = $AMQP_URL
osapi_volume_listen = $IP
osapi_volume_listen_port = $CINDER
osapi_volume_workers = 2
api_paste_config = $(paste_file cinder)
resource_query_filters_file = $CINDER_FILTERS_FILE
enabled_backends = lvm
scheduler_driver_init_wait_time = 1
backend_stats_polling_interval = 10
# Pools report no more often than this timer ticks.
periodic_interval = 2
periodic_fuzzy_delay = 0
az_cache_duration = 0
report_interval = 4
quota_volumes = -1
quota_snapshots = -1
quota_gigabytes = -1
[lvm]
volume_driver = lab_volume.Driver
volume_backend_name = lvm
[coordination]
backend_url = file://$RUN/locks
$(credentials nova)
$(credentials service_user)
send_service_user_token = true
$(common cinder)
CONF
  cat "$BERTH_ETC/cinder/berth.conf" "${LAB_CINDER_CONF:-/dev/null}" >"$ETC/cinder-extra.conf"
}

write_clouds_yaml() {
  local cloud user project
  echo 'clouds:'
  for cloud in "${!CLOUDS[@]}"; do
    read -r user project <<<"${CLOUDS[$cloud]}"
    cat <<CONF
  $cloud:
    region_name: RegionOne
    identity_api_version: 3
    auth:
      auth_url: $AUTH_URL
      username: $user
      password: $PASSWORD
      project_name: $project
      user_domain_name: Default
      project_domain_name: Default
CONF
  done
}

# Read by a node's cinder-volume and nova-compute. README.md has the table.
write_node_config() { # NODE ADDRESS
  printf '[DEFAULT]\nhost = %s\n' "$1" >"$ETC/$1.conf"
  mkdir -p "$DATA/nova/$1"
  {
    printf '[DEFAULT]\nmy_ip = %s\nstate_path = %s\n[lab]\n' "$2" "$DATA/nova/$1"
    case $1 in
      node2) printf 'huge_pages_per_cell = 2048\nvgpu_providers = 2\n' ;;
      node3) printf 'huge_pages_per_cell = 2048\nnode_name = node3.lab.test\n' ;;
      "$CELL2_NODE") printf 'numa_cells = 0\n%s\n' "$(cell2_settings)" ;;
    esac
  } >"$ETC/$1-compute.conf"
}

write_config() {
  local part node last=10
  for part in base keystone placement glance neutron nova cinder; do "write_${part}_config"; done
  for node in "${ALL_NODES[@]}"; do write_node_config "$node" "127.0.0.$((++last))"; done
  write_clouds_yaml >"$ETC/clouds.yaml"
}
