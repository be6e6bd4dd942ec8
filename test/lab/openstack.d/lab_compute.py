"""nova-compute with Nova's fake hypervisor, whose hardware is set by [lab] in nova.conf."""

import json
import os
import sys
import time
from typing import Any

from nova.cmd.compute import main  # noqa: F401  First, because it chooses between eventlet and threads.

from nova import context as nova_context
from nova import objects
from nova.virt import fake
from nova.volume import cinder
from oslo_config import cfg
from urllib3.util import connection

import lab_hardware

CONF = cfg.CONF
CONF.register_opts(
    [
        cfg.StrOpt("node_name", default="$host", help="The hypervisor's own name for the host."),
        cfg.FloatOpt("attach_seconds", default=0, help="Time one volume attach takes."),
    ],
    group="lab",
)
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

_connect = connection.create_connection


def _connect_from_my_ip(*args: Any, **kwargs: Any) -> Any:
    """The APIs see each node's own address, as they do when nodes are machines."""
    kwargs["source_address"] = (CONF.my_ip, 0)
    return _connect(*args, **kwargs)


connection.create_connection = _connect_from_my_ip


# Since 2023.1 a node must keep its UUID across restarts, and only this subclass does.
FakeDriver: Any = getattr(fake, "FakeDriverWithoutFakeNodes", fake.FakeDriver)


class Driver(FakeDriver):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.vcpus = CONF.lab.vcpus
        self.memory_mb = CONF.lab.memory_mb
        self.local_gb = CONF.lab.disk_gb
        super().__init__(*args, **kwargs)
        self.capabilities = {
            **FakeDriver.capabilities,
            "supports_pcpus": lab_hardware.dedicated_cpus() > 0,
        }

    def init_host(self, host: str) -> None:
        """Guests exist only in memory, so bring them back after a restart."""
        super().init_host(host)
        self._set_nodes([CONF.lab.node_name])
        context = nova_context.get_admin_context()
        for server in objects.InstanceList.get_by_host(context, host, ["flavor"]):
            self.spawn(
                context, server, None, None, None, None, power_on=server.vm_state != "stopped"
            )

    def get_available_resource(self, nodename: str) -> dict[str, Any]:
        return {
            **super().get_available_resource(nodename),
            "numa_topology": lab_hardware.numa_topology(),
            "pci_passthrough_devices": json.dumps(lab_hardware.pci_devices()),
        }

    def update_provider_tree(
        self, provider_tree: Any, nodename: str, allocations: Any = None
    ) -> None:
        super().update_provider_tree(provider_tree, nodename, allocations)
        lab_hardware.add_providers(provider_tree, nodename)

    def get_host_ip_addr(self) -> str:
        return str(CONF.my_ip)

    def get_host_uptime(self) -> str:
        return "up 1 day"

    def prepare_for_spawn(self, instance: Any) -> None:
        """Nova calls this just before it has Cinder create the server's volumes."""
        gate, deadline = instance.metadata.get("lab_gate"), time.monotonic() + 300
        while gate and os.path.exists(f"{gate}/{CONF.host}") and time.monotonic() < deadline:
            time.sleep(0.1)

    def attach_volume(self, *args: Any, **kwargs: Any) -> None:
        time.sleep(CONF.lab.attach_seconds)
        super().attach_volume(*args, **kwargs)

    def live_migration(
        self, context: nova_context.RequestContext, instance: Any, *args: Any, **kwargs: Any
    ) -> None:
        self.destroy(context, instance, None)  # The guest leaves this host.
        super().live_migration(context, instance, *args, **kwargs)
