"""Makes up hosts with NUMA cells and PCI devices, and servers that ask for them."""

import json
import random
import uuid
from typing import Any

from nova import objects, version

Json = dict[str, Any]
CURRENT = int(version.version_string().partition(".")[0]) > 26
PCI_POLICIES = ["required", "legacy", "preferred", "socket"]
GPU = {"vendor_id": "10de", "product_id": "20b5"}
NIC = {"vendor_id": "8086", "product_id": "10ed"}


def aliases() -> list[str]:
    lines = [
        {"name": "gpu", **GPU},
        {"name": "near", "vendor_id": "10DE", "product_id": "20B5", "numa_policy": "required"},
        {"name": "pf", **NIC, "device_type": "type-PF", "numa_policy": "socket"},
        {"name": "vf", **NIC, "device_type": "type-VF", "numa_policy": "preferred"},
        {"name": "vf", **GPU, "device_type": "type-VF", "numa_policy": "preferred"},
        {"name": "live", **GPU, **({"live_migratable": "yes", "traits": "X"} if CURRENT else {})},
    ]
    return [json.dumps(line) for line in lines]


class Dice(random.Random):
    """On Zed it avoids the rules that have changed since."""

    def chance(self, odds: float) -> bool:
        return self.random() < odds

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.getrandbits(128), version=4))

    def numa_topology(self) -> Any:
        if self.chance(0.05):
            return None
        count, cores = self.choice([1, 2, 2, 2, 3, 4, 4, 6]), self.choice([4, 6, 8])
        threads, sockets = self.choice([1, 2, 2, 4]), self.choice([None, 1, 2, 2])
        by_pin_set, first_id = self.chance(0.25), self.choice([0, 0, 0, 1])
        cells = []
        for n in range(count):
            siblings = [
                {n * cores + core + thread * count * cores for thread in range(threads)}
                for core in range(cores)
            ]
            cpus = sorted(set().union(*siblings))
            shared = set().union(*siblings[: self.choice([0, 1, 2, 2, 3])])
            shared |= {cpu for cpu in cpus if self.chance(0.03)}
            dedicated = set(cpus) if by_pin_set else set(cpus) - shared
            busy = self.choice([0, 0, 0.2, 0.5])
            cell = objects.NUMACell(
                id=first_id + n,
                socket=None if sockets is None else n // sockets,
                cpuset=dedicated if by_pin_set else shared,
                pcpuset=dedicated,
                pinned_cpus={cpu for cpu in sorted(dedicated) if self.chance(busy)},
                siblings=siblings,
                cpu_usage=self.choice([0, 0, 2, 5]),
                memory_usage=self.choice([0, 0, 1024, 3072]),
                mempages=self.pages(),
                memory=0,
            )
            cell.memory = sum(pages.total_kb for pages in cell.mempages) // 1024
            if self.chance(0.5):
                cell.network_metadata = self.networks(0.3)
            cells.append(cell)
        return objects.NUMATopology(cells=cells)

    def pages(self) -> list[Any]:
        small = self.choice([2, 4, 8]) if CURRENT else 96
        gigabytes = {4: small, 2048: self.choice([0, 2, 4]), 1048576: self.choice([0, 2, 6])}
        return [
            objects.NUMAPagesTopology(
                size_kb=size,
                total=total * 1048576 // size,
                used=min(total, self.choice([0, 0, 1])) * 1048576 // size,
                reserved=min(total, self.choice([0, 0, 0, 1])),
            )
            for size, total in gigabytes.items()
            if size == 4 or self.chance(0.85)
        ]

    def networks(self, odds: float) -> Any:
        physnets = {name for name in ("red", "blue") if self.chance(odds)}
        return objects.NetworkMetadata(physnets=physnets, tunneled=self.chance(odds))

    def pools(self, cell_ids: list[int], in_placement: bool) -> Any:
        pools = []
        for address in range(self.choice([0, 3, 6, 9, 12])):
            pool: Json = {
                "count": self.choice([0, 1, 1, 2, 3, 4, 30]),
                "numa_node": self.choice([*cell_ids, *cell_ids, None]),
                "address": str(address),
            }
            if self.chance(0.45):
                pool |= GPU | {"dev_type": self.choice(["type-PCI", "type-PCI", "type-VF"])}
                if CURRENT and self.chance(0.6):
                    pool["live_migratable"] = self.choice(["true", "true", "false"])
            else:
                kind = self.choice(["type-VF", "type-VF", "type-VF", "type-PF", "vdpa"])
                pool |= NIC | {
                    "dev_type": kind,
                    "physical_network": self.choice(["red", "Red", None]),
                }
                pool["remote_managed"] = self.choice(["false", "false", "false", "True"])
                if self.chance(0.3):
                    pool["trusted"] = "true"
            if in_placement and self.chance(0.9):
                pool["rp_uuid"] = self.uuid()
            pools.append(objects.PciDevicePool.from_dict(pool))
        return objects.PciDevicePoolList(objects=pools)

    def port(self) -> Any:
        spec: Json = {"physical_network": self.choice(["red", "red", "red", None])}
        spec |= self.choice(
            [{}, {}, {"dev_type": "type-PF"}, {"dev_type": "vdpa"}, {"trusted": "True"}]
        )
        if self.chance(0.5):
            spec["remote_managed"] = self.choice(["False", "False", "True"])
        return objects.InstancePCIRequest(
            count=1,
            spec=[spec],
            alias_name=None,
            request_id=self.uuid(),
            numa_policy=self.choice([None, *PCI_POLICIES]),
        )

    def server(self) -> tuple[Json, dict[str, str]]:
        """A flavor and an image's properties. Most make sense."""
        nodes = self.choice([1, 1, 1, 2, 2, 3])
        vcpus, memory = (
            nodes * self.choice([1, 2, 2, 3, 4]),
            nodes * self.choice([513, 1024, 1024, 2048]),
        )
        asked: dict[str, str] = {}
        if nodes > 1 or self.chance(0.3):
            asked["numa_nodes"] = str(nodes)
        if nodes == 2 and self.chance(0.4):
            split = self.randrange(1, vcpus)
            asked |= {
                "numa_cpus.0": f"0-{split - 1}",
                "numa_cpus.1": f"0-{vcpus - 1},^0-{split - 1}",
            }
            asked |= {"numa_mem.0": "512", "numa_mem.1": str(memory - 512)}
        policy = self.choice([None, "shared", "dedicated", "dedicated", "dedicated", "mixed"])
        if policy:
            asked["cpu_policy"] = policy
        if policy in ("dedicated", "mixed") and self.chance(0.5):
            asked["cpu_thread_policy"] = self.choice(["prefer", "isolate", "require"])
        if self.chance(0.15):
            asked["pci_numa_affinity_policy"] = self.choice(PCI_POLICIES)
        if self.chance(0.15):
            specs, image = {}, {f"hw_{key}": value for key, value in asked.items()}
        else:
            specs, image = {f"hw:{key}": value for key, value in asked.items()}, {}
        self.add_flavor_specs(specs, policy, vcpus)
        for _ in range(self.choice([0, 0, 0, 0, 0, 1, 1, 2])):
            key, values = self.choice(ODD_SETTINGS)
            on_image = key.startswith("hw_") or key.startswith("trait:") and self.chance(0.5)
            (image if on_image else specs)[key] = self.choice(values.split("|"))
        return {"vcpus": vcpus, "memory_mb": memory, "extra_specs": specs}, image

    def add_flavor_specs(self, specs: dict[str, str], policy: str | None, vcpus: int) -> None:
        mask = self.choice(["^0", f"{vcpus - 1}", f"0-{vcpus - 1},^{vcpus // 2}"])
        if policy == "mixed" and self.chance(0.7):
            specs["hw:cpu_dedicated_mask"] = mask
        elif policy == "mixed" or policy == "dedicated" and self.chance(0.1):
            specs |= {"hw:cpu_realtime": "yes", "hw:cpu_realtime_mask": mask}
        if policy in ("dedicated", "mixed") and self.chance(0.3):
            specs["hw:emulator_threads_policy"] = self.choice(["isolate", "isolate", "share"])
        if policy is None and self.chance(0.2):
            specs[self.choice(["resources:PCPU", "resources1:PCPU", "resources:VCPU"])] = str(vcpus)
        if self.chance(0.4):
            sizes = ["small", "large", "large", "any", "any", "2048", "2MB", "1GiB", "4KB", "16Mb"]
            specs["hw:mem_page_size"] = self.choice(sizes)
        if self.chance(0.35):
            names = self.sample(["gpu", "gpu", "near", "pf", "vf", "live"], self.choice([1, 1, 2]))
            specs["pci_passthrough:alias"] = ", ".join(
                f"{n}:{self.choice([1, 1, 2, 3])}" for n in names
            )


# These may clash with the rest, or be wrong by themselves.
ODD_SETTINGS = [
    ("hw:numa_nodes", "0|2|x|02"),
    ("hw_numa_nodes", "1|2"),
    ("hw:numa_cpus.0", "0|1-0|0-9|a"),
    ("hw:numa_mem.0", "512|1024"),
    ("hw:cpu_policy", "shared|dedicated|mixed|pinned"),
    ("hw_cpu_policy", "shared|dedicated|mixed"),
    ("hw:cpu_thread_policy", "prefer|isolate|avoid"),
    ("hw_cpu_thread_policy", "prefer|isolate|require"),
    ("trait:HW_CPU_HYPERTHREADING", "required|forbidden"),
    ("hw:cpu_dedicated_mask", "0|^0|0-40"),
    ("hw:cpu_realtime", "true|no"),
    ("hw_cpu_realtime_mask", "^0-1|0"),
    ("hw:emulator_threads_policy", "share|isolate|none"),
    ("hw:mem_page_size", "huge|0|8"),
    ("hw_mem_page_size", "small|large|2MB"),
    ("hw:locked_memory", "true|false"),
    ("hw_locked_memory", "true|false"),
    ("hw:pmem", "SMALL|,"),
    ("resources:PCPU", "0|2|3|x"),
    ("hw_pci_numa_affinity_policy", "required|socket"),
    ("pci_passthrough:alias", "other:1|gpu|gpu:x|gpu:1,"),
]
