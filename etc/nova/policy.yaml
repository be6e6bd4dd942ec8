# Add these lines to Nova's policy file (by default /etc/nova/policy.yaml).
#
# Berth boots a server with its owner's token and adds its own as the service
# token. These rules let such a request name a host. A member alone still cannot.
# nova.conf must also have [keystone_authtoken] service_token_roles_required = true.

# "host", at microversion 2.74 and later.
"compute:servers:create:requested_destination": "rule:context_is_admin or service_roles:service"
# "zone:host", for the few requests that cannot be expressed at 2.74.
"os_compute_api:servers:create:forced_host": "rule:context_is_admin or service_roles:service"
