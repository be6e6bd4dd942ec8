"""The NUMA cells, huge pages, PCI devices and vGPUs that a simulated node reports."""

from typing import Any

from nova import objects
from oslo_config import cfg

CONF = cfg.CONF
CONF.register_opts(
    [
        cfg.IntOpt("vcpus", default=32, help="Shared CPU threads."),
        cfg.IntOpt("memory_mb", default=65536),
        cfg.IntOpt("disk_gb", default=1000),
        cfg.IntOpt("numa_cells", default=2, help="0 reports no NUMA topology."),
        cfg.IntOpt("dedicated_cpus_per_cell", default=4),
        cfg.IntOpt("huge_pages_per_cell", default=0, help="Pages of 2 MiB."),
        cfg.IntOpt("pci_devices_per_cell", default=1),
        cfg.IntOpt("vgpu_providers", default=0, help="Nested providers, of 4 VGPU each."),
    ],
    group="lab",
)

SMALL_PAGE_KB, HUGE_PAGE_KB = 4, 2048
VGPUS_PER_PROVIDER = 4


def dedicated_cpus() -> int:
    return int(CONF.lab.numa_cells * CONF.lab.dedicated_cpus_per_cell)


def numa_topology() -> str | None:
    cells = [_numa_cell(index) for index in range(CONF.lab.numa_cells)]
    return str(objects.NUMATopology(cells=cells)._to_json()) if cells else None


def _numa_cell(index: int) -> Any:
    """One socket. Its shared CPUs come first, and each core has two threads."""
    shared = CONF.lab.vcpus // CONF.lab.numa_cells
    size = shared + CONF.lab.dedicated_cpus_per_cell
    cpus = range(index * size, (index + 1) * size)
    memory_mb = CONF.lab.memory_mb // CONF.lab.numa_cells
    huge = CONF.lab.huge_pages_per_cell
    pages = {
        SMALL_PAGE_KB: (memory_mb * 1024 - huge * HUGE_PAGE_KB) // SMALL_PAGE_KB,
        HUGE_PAGE_KB: huge,
    }
    return objects.NUMACell(
        id=index,
        socket=index,
        memory=memory_mb,
        cpu_usage=0,
        memory_usage=0,
        cpuset=set(cpus[:shared]),
        pcpuset=set(cpus[shared:]),
        pinned_cpus=set(),
        siblings=[set(cpus[first : first + 2]) for first in range(0, size, 2)],
        mempages=[
            objects.NUMAPagesTopology(size_kb=size_kb, total=total, used=0, reserved=0)
            for size_kb, total in pages.items()
        ],
        network_metadata=objects.NetworkMetadata(physnets=set(), tunneled=False),
    )


def pci_devices() -> list[dict[str, Any]]:
    """They match [pci] device_spec and the alias `accelerator` in the lab's nova.conf."""
    return [
        {
            "address": f"0000:{0x81 + cell:02x}:{slot:02x}.0",
            "vendor_id": "1234",
            "product_id": "0001",
            "dev_type": "type-PCI",
            "label": "label_1234_0001",
            "numa_node": cell,
        }
        for cell in range(CONF.lab.numa_cells)
        for slot in range(CONF.lab.pci_devices_per_cell)
    ]


def add_providers(tree: Any, node: str) -> None:
    """Add to a provider tree what the fake hypervisor does not know of."""
    if dedicated_cpus():
        tree.update_inventory(
            node, {**tree.data(node).inventory, "PCPU": _inventory(dedicated_cpus())}
        )
    for index in range(CONF.lab.vgpu_providers):
        child = f"{node}_gpu{index}"
        if not tree.exists(child):
            tree.new_child(child, node)
        tree.update_inventory(child, {"VGPU": _inventory(VGPUS_PER_PROVIDER)})


def _inventory(total: int) -> dict[str, float]:
    return {
        "total": total,
        "min_unit": 1,
        "max_unit": total,
        "step_size": 1,
        "allocation_ratio": 1.0,
        "reserved": 0,
    }
