# shellcheck shell=bash disable=SC2034
# The current OpenStack, from PyPI, in a virtual environment. Sourced by ../openstack.

PYTHON=$VENV/bin/python
PACKAGES=(python3-{venv,dev} g++ uwsgi-core uwsgi-plugin-python3 qemu-utils)
BLOCK_STORAGE="block-storage=http://$IP:$CINDER/v3"
CINDER_FILTERS_FILE=$VENV/etc/cinder/resource_filters.json

paste_file() { echo "$VENV/etc/$1/"*api-paste.ini; }
release_installed() { cmp -s "$LIB/current-requirements.txt" "$VENV/requirements.txt"; }

# On Debian's Python, for which its uWSGI is built.
install_release() {
  /usr/bin/python3 -m venv --clear "$VENV"
  "$PYTHON" -m pip install --quiet --no-deps --requirement "$LIB/current-requirements.txt"
  "$PYTHON" -m pip check
  cp "$LIB/current-requirements.txt" "$VENV/requirements.txt"
}

# uwsgi_launcher NAME MODULE ARG...: with threads, since Nova and Cinder call each other.
uwsgi_launcher() {
  local name=$1 module=$2 processes=1 threads=16 path
  shift 2
  [[ $name != placement ]] || processes=2
  [[ $name != keystone ]] || threads=1 # Each further thread accepts a revoked token once more.
  path=$(import_path "$name")
  cat >"$ETC/uwsgi-$name.ini" <<CONF
[uwsgi]
plugin = python3
virtualenv = $VENV
module = $module
eval = import gc; gc.set_threshold($GC_THRESHOLD)
pyargv = $*
http-socket = $IP:${API_PORTS[$name]}
listen = 128
add-header = Connection: close
buffer-size = 65535
wsgi-manage-chunked-input = true
master = true
processes = $processes
threads = $threads
enable-threads = true
thunder-lock = true
lazy-apps = true
need-app = true
die-on-term = true
worker-reload-mercy = 2
disable-logging = true
start-time = %t
env = PYTHONPATH=$path
env = PYTHONDONTWRITEBYTECODE=1
env = OS_KEYSTONE_CONFIG_DIR=$ETC
env = OS_PLACEMENT_CONFIG_DIR=$ETC
env = OS_GLANCE_CONFIG_DIR=$ETC
env = OS_NOVA_CONFIG_FILES=$(paste_file nova)
CONF
}

write_api_launchers() {
  uwsgi_launcher keystone keystone.wsgi.api
  uwsgi_launcher placement placement.wsgi.api
  uwsgi_launcher glance-api glance.wsgi.api
  uwsgi_launcher neutron-server neutron.wsgi.api --config-file "$ETC/neutron.conf"
  uwsgi_launcher nova-api nova.wsgi.osapi_compute "${NOVA_FILES[@]}"
  uwsgi_launcher cinder-api cinder.wsgi.api "${CINDER_FILES[@]}"
}

start_api() { start "$1" "$2" uwsgi-core --ini "$ETC/uwsgi-$1.ini"; } # NAME PORT
