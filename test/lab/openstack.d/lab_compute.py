"""nova-compute with Nova's fake hypervisor, sized by [lab] in nova.conf."""

import sys
import time
from typing import Any

from nova.cmd.compute import main  # noqa: F401  First, because it sets up eventlet.

from nova import context as nova_context
from nova import objects
from nova.virt import fake
from nova.volume import cinder
from oslo_config import cfg

CONF = cfg.CONF
CONF.register_opts([
    cfg.IntOpt("vcpus", default=32),
    cfg.IntOpt("memory_mb", default=65536),
    cfg.IntOpt("disk_gb", default=1000),
    cfg.FloatOpt("attach_seconds", default=0, help="Time one volume attach takes."),
], group="lab")
CONF.set_override("connection", None, group="api_database")  # Not for compute nodes.

# Nova looks for compute_driver below nova.virt and nowhere else.
sys.modules["nova.virt.lab"] = sys.modules[__name__]

_complete_migration = cinder.API.migrate_volume_completion


def _complete_migration_slowly(*args: Any, **kwargs: Any) -> Any:
    """Cinder reports a migration done before Nova has recorded it. Keep that gap wide."""
    answer = _complete_migration(*args, **kwargs)
    time.sleep(3)
    return answer


cinder.API.migrate_volume_completion = _complete_migration_slowly


class Driver(fake.FakeDriver):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.vcpus = CONF.lab.vcpus
        self.memory_mb = CONF.lab.memory_mb
        self.local_gb = CONF.lab.disk_gb
        super().__init__(*args, **kwargs)

    def init_host(self, host: str) -> None:
        """Guests exist only in memory, so bring them back after a restart."""
        super().init_host(host)
        context = nova_context.get_admin_context()
        for server in objects.InstanceList.get_by_host(context, host, ["flavor"]):
            self.spawn(context, server, None, None, None, None,
                       power_on=server.vm_state != "stopped")

    def get_host_ip_addr(self) -> str:
        return str(CONF.my_ip)

    def get_host_uptime(self) -> str:
        return "up 1 day"

    def attach_volume(self, *args: Any, **kwargs: Any) -> None:
        time.sleep(CONF.lab.attach_seconds)
        super().attach_volume(*args, **kwargs)

    def live_migration(self, context: nova_context.RequestContext, instance: Any,
                       *args: Any, **kwargs: Any) -> None:
        self.destroy(context, instance, None)  # The guest leaves this host.
        super().live_migration(context, instance, *args, **kwargs)
