"""Places made-up servers with the installed Nova's NUMA and PCI code, and writes what it saw.

Takes a seed, a number of clouds, and a number of servers for each.
"""

import contextlib
import copy
import json
import logging
import sys
import warnings
from typing import Any

warnings.simplefilter("ignore")

import nova.conf  # noqa: E402
from nova import exception, objects  # noqa: E402

objects.register_all()

from nova.pci import request as pci_request  # noqa: E402
from nova.pci import stats  # noqa: E402
from nova.scheduler import host_manager  # noqa: E402
from nova.scheduler.filters import numa_topology_filter, pci_passthrough_filter  # noqa: E402
from nova.scheduler.weights import pci  # noqa: E402
from nova.virt import hardware  # noqa: E402

from topology_cases import CURRENT, Dice, Json, aliases  # noqa: E402

HOSTS = 3


def make_host(dice: Dice, in_placement: bool) -> Any:
    host = host_manager.HostState("host", "node", None)
    host.cpu_allocation_ratio = dice.choice([1.0, 1.5, 4.0])
    host.ram_allocation_ratio = dice.choice([0.5, 1.0, 1.5] if CURRENT else [0.05, 1.0])
    host.numa_topology = dice.numa_topology()
    ids = [cell.id for cell in host.numa_topology.cells] if host.numa_topology else []
    host.stored_pools = dice.pools(ids, in_placement)
    host.pci_stats = stats.PciDeviceStats(host.numa_topology, stats=host.stored_pools)
    return host


def columns(host: Any, pools: Any) -> Json:
    """The host as a row of compute_nodes has it."""
    return {
        "NUMA": host.numa_topology._to_json() if host.numa_topology else "",
        "PCI": json.dumps(pools.obj_to_primitive()),
        "CPURatio": host.cpu_allocation_ratio,
        "RAMRatio": host.ram_allocation_ratio,
    }


def request_spec(flavor: Json, properties: dict[str, str]) -> Any:
    """What Nova's API makes of a flavor and an image."""
    spec = objects.RequestSpec(
        instance_uuid="ffffffff-ffff-4fff-8fff-ffffffffffff",
        flavor=objects.Flavor(name="f", root_gb=0, ephemeral_gb=0, **flavor),
        image=objects.ImageMeta.from_dict({"properties": dict(properties)}),
    )
    spec.numa_topology = hardware.numa_get_constraints(spec.flavor, spec.image)
    policy = hardware.get_pci_numa_policy_constraint(spec.flavor, spec.image)
    spec.pci_requests = pci_request.get_pci_requests_from_flavor(spec.flavor, policy)
    return spec


def allocate(dice: Dice, host: Any, spec: Any) -> dict[str, list[str]]:
    """Mappings as Placement might give them: a provider for each device of an alias."""
    mappings = {"": ["root"]}
    for request in spec.pci_requests.requests:
        pools = [p for p in host.pci_stats.pools if "rp_uuid" in p]
        pools = [p for p in pools if p["vendor_id"] == request.spec[0].get("vendor_id")] or pools
        for n in range(request.count if request.alias_name and pools else 0):
            mappings[f"{request.request_id}-{n}"] = [dice.choice(pools)["rp_uuid"]]
    return mappings


def judge(host: Any, spec: Any, mappings: dict[str, list[str]] | None) -> Json:
    verdict: Json = {"Mappings": mappings, "Weight": pci.PCIWeigher()._weigh_object(host, spec)}
    for name, judging in (
        ("NUMA", numa_topology_filter.NUMATopologyFilter),
        ("PCI", pci_passthrough_filter.PciPassthroughFilter),
    ):
        host.allocation_candidates = [{"mappings": mappings or {}}]
        verdict[name] = judging().host_passes(host, spec)
    return verdict


def consume(host: Any, spec: Any, mappings: dict[str, list[str]] | None) -> bool:
    """False if Nova's pick is unusable, as it took one guest cell's verdict for another's."""
    spec.requested_resources = [
        objects.RequestGroup(requester_id=suffix, provider_uuids=providers)
        for suffix, providers in (mappings or {}).items()
        if suffix
    ]
    before = host.numa_topology, copy.deepcopy(host.pci_stats.pools)
    # Zed raises the last for a cell that was never pinned.
    with contextlib.suppress(
        exception.CPUPinningUnknown, exception.CPUPinningInvalid, AttributeError
    ):
        host._locked_consume_from_request(spec)
        if is_pinned(spec.numa_topology):
            return True
    host.numa_topology, host.pci_stats.pools = before
    return False


def is_pinned(guest: Any) -> bool:
    return not guest or (
        all(len(cell.cpu_pinning or ()) == len(cell.pcpuset) for cell in guest.cells)
        and bool(guest.cells[0].cpuset_reserved) == guest.emulator_threads_isolated
    )


def place(dice: Dice, hosts: list[Any], in_placement: bool) -> Json | None:
    flavor, properties = dice.server()
    case: Json = {
        "Flavor": {
            "VCPUs": flavor["vcpus"],
            "MemoryMB": flavor["memory_mb"],
            "ExtraSpecs": flavor["extra_specs"],
        },
        "Properties": properties,
    }
    try:
        spec = request_spec(flavor, properties)
    except (exception.NovaException, ValueError) as refusal:
        return case | {"Refusal": type(refusal).__name__}
    cells = spec.numa_topology.cells if spec.numa_topology else []
    if not CURRENT and any(cell.cpu_policy == "mixed" and not cell.pcpuset for cell in cells):
        return None
    spec.pci_requests.requests += [dice.port() for _ in range(dice.choice([0, 0, 0, 0, 1, 2]))]
    spec.network_metadata = dice.networks(dice.choice([0, 0, 0.6]))
    for name in "numa_topology", "pci_requests", "network_metadata":
        case[name] = getattr(spec, name) and getattr(spec, name).obj_to_primitive()
    verdicts = [judge(h, spec, allocate(dice, h, spec) if in_placement else None) for h in hosts]
    case["Verdicts"] = verdicts
    if passed := [n for n, verdict in enumerate(verdicts) if verdict["NUMA"] and verdict["PCI"]]:
        n = dice.choice(passed)
        if consume(hosts[n], spec, verdicts[n]["Mappings"]):
            after = columns(hosts[n], hosts[n].pci_stats.to_device_pools_obj())
            return case | {"Chosen": n, "After": after}
        case["Miscounted"] = True
    return case


def make_cloud(dice: Dice, servers: int) -> Json:
    pack, in_placement = dice.chance(0.5), CURRENT and dice.chance(0.25)
    nova.conf.CONF.set_override("packing_host_numa_cells_allocation_strategy", pack, "compute")
    hosts = [make_host(dice, in_placement) for _ in range(HOSTS)]
    rows = [columns(host, host.stored_pools) for host in hosts]
    cases: list[Json] = []
    while len(cases) < servers:
        if case := place(dice, hosts, in_placement):
            cases.append(case)
    return {"Options": {"Pack": pack, "Aliases": aliases()}, "Hosts": rows, "Cases": cases}


if __name__ == "__main__":
    logging.disable(logging.CRITICAL)
    nova.conf.CONF([], default_config_files=[], default_config_dirs=[])
    nova.conf.CONF.set_override("alias", aliases(), "pci")
    seed, clouds, servers = map(int, sys.argv[1:])
    print(json.dumps([make_cloud(Dice(f"{seed} {n}"), servers) for n in range(clouds)]))
