"""Print what Nova's own scheduler reads from a cell, and take over a scheduler's service row."""

import json
import sys
from typing import Any

import nova.cmd.scheduler  # noqa: F401  First, because it chooses between eventlet and threads.
from nova import config, context, objects, service, servicegroup
from nova.scheduler import host_manager
from oslo_config import cfg


def facts(state: Any) -> dict[str, Any]:
    cells = state.numa_topology.cells if state.numa_topology else []
    return {
        "Name": state.host,
        "HypervisorHostname": state.nodename,
        "ProviderID": state.uuid,
        "HostIP": str(state.host_ip),
        "HypervisorType": state.hypervisor_type,
        "HypervisorVersion": state.hypervisor_version,
        "SupportedInstances": state.supported_instances,
        "NumIOOps": state.num_io_ops,
        "FailedBuilds": state.failed_builds,
        "Stats": state.stats,
        "Metrics": {m.name: m.value for m in state.metrics if "value" in m} or None,
        "Enabled": not state.service["disabled"],
        "Up": servicegroup.API().service_is_up(state.service),
        "FreeCPUs": sum(len(cell.free_pcpus) for cell in cells),
        "FreeDevices": sum(pool["count"] for pool in state.pci_stats.pools),
    }


def main(url: str, scheduler_host: str) -> None:
    config.parse_args(["nova"], default_config_files=[], configure_db=False, init_rpc=False)
    cfg.CONF.set_override("connection", url, group="database")
    cfg.CONF.set_override("service_down_time", 600)
    objects.register_all()
    from nova.db.main import api

    api.configure(cfg.CONF)
    admin = context.get_admin_context()
    hosts = []
    for node in objects.ComputeNodeList.get_all(admin):
        state = host_manager.HostState(node.host, node.hypervisor_hostname, None)
        state.update(node, dict(objects.Service.get_by_compute_host(admin, node.host)))
        hosts.append(facts(state))
    scheduler = objects.Service.get_by_host_and_binary(admin, scheduler_host, "nova-scheduler")
    up = servicegroup.API().service_is_up(scheduler)
    service._update_service_ref(scheduler)
    json.dump({"Hosts": hosts, "SchedulerUp": up}, sys.stdout)


main(*sys.argv[1:])
