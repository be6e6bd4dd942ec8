# shellcheck shell=bash disable=SC2034
# OpenStack Zed, from Debian 12's packages. Sourced by ../openstack.

PYTHON=/usr/bin/python3 # Debian's, whichever one PATH prefers
PACKAGES=(python3-{keystone,placement,glance,neutron,nova,cinder}
  python3-{openstackclient,osc-placement,pymysql,memcache} gunicorn)
BLOCK_STORAGE="volumev3=http://$IP:$CINDER/v3/%(project_id)s"
CINDER_FILTERS_FILE=$INSTALL_DIR/resource_filters.json

paste_file() { echo "$INSTALL_DIR/$1.ini"; }
release_installed() { [[ -f $INSTALL_DIR/complete ]]; }

# The *-common packages would configure a system-wide cloud; take only a few files.
install_release() { # SCRATCH_DIR
  local deb service
  (cd "$1" && apt-get download -q {glance,neutron,nova,cinder}-common)
  for deb in "$1"/*.deb; do dpkg-deb -x "$deb" "$1/files"; done
  for service in glance neutron nova cinder; do
    install -Dm644 "$1/files/usr/share/$service-common/"*api-paste.ini "$(paste_file "$service")"
  done
  install -m644 "$1/files/etc/cinder/resource_filters.json" "$CINDER_FILTERS_FILE"
  touch "$INSTALL_DIR/complete"
}

write_api_launchers() {
  launcher glance-api glance.cmd.api --config-file "$ETC/glance-api.conf"
  launcher neutron-server neutron.cmd.eventlet.server --config-file "$ETC/neutron.conf"
  launcher nova-api nova.cmd.api_os_compute "${NOVA_FILES[@]}" # no metadata API
  launcher cinder-api cinder.cmd.api "${CINDER_FILES[@]}"
}

start_api() { # NAME PORT
  case $1 in
    keystone | placement)
      start "$1" "$2" env PYTHONDONTWRITEBYTECODE=1 PYTHONPATH="$LIB" \
        OS_KEYSTONE_CONFIG_DIR="$ETC" OS_PLACEMENT_CONFIG_DIR="$ETC" \
        "$PYTHON" -m gunicorn --bind "$IP:$2" --workers 2 --timeout 300 "lab_wsgi:$1()"
      ;;
    *) start "$1" "$2" "$BIN/$1" ;;
  esac
}
