"""Answers scheduling questions with the installed Nova's own filters and weighers.

Reads a JSON list of clouds on standard input: an inventory in Berth's format, the path
of a nova.conf, and requests. Writes, for each request, the hosts that pass and their weights.
With --time it writes instead the seconds that filtering and weighing took, and with
--release Nova's major version.
"""

import json
import logging
import sys
import time
import warnings
from typing import Any

warnings.simplefilter("ignore")

import nova.conf  # noqa: E402
from nova import objects, version  # noqa: E402

objects.register_all()

from nova.scheduler import filters, host_manager, weights  # noqa: E402
from oslo_utils import timeutils  # noqa: E402

import prefilters  # noqa: E402

Json = dict[str, Any]


def compute_node(host: Json) -> Any:
    """The record that the host's nova-compute would have written."""
    cpu, memory, disk = host["vcpus"], host["memory_mb"], host["disk_gb"]
    now = timeutils.utcnow().isoformat()
    return objects.ComputeNode(
        uuid=host["provider_id"],
        updated_at=None,
        hypervisor_hostname=host["name"],
        host_ip=host["host_ip"],
        vcpus=cpu["total"],
        vcpus_used=taken(cpu),
        cpu_allocation_ratio=cpu["allocation_ratio"],
        memory_mb=memory["total"],
        free_ram_mb=memory["total"] - taken(memory),
        ram_allocation_ratio=memory["allocation_ratio"],
        local_gb=disk["total"],
        local_gb_used=taken(disk),
        free_disk_gb=disk["total"] - taken(disk),
        disk_available_least=None,
        disk_allocation_ratio=disk["allocation_ratio"],
        numa_topology=None,
        pci_device_pools=None,
        hypervisor_type=host["hypervisor_type"],
        hypervisor_version=host["hypervisor_version"],
        cpu_info=json.dumps(host["cpu_info"]),
        supported_hv_specs=[objects.HVSpec.from_list(kind) for kind in host["supported_instances"]],
        stats={
            "num_instances": len(host["instances"]),
            "io_workload": host["num_io_ops"],
            "failed_builds": host["failed_builds"],
        },
        metrics=json.dumps(
            [
                {"name": name, "value": value, "timestamp": now, "source": "test"}
                for name, value in host["metrics"].items()
            ]
        ),
    )


def taken(resource: Json) -> int:
    return int(resource["used"] + resource["reserved"])


def host_state(host: Json, aggregates: list[Json]) -> Any:
    state = host_manager.HostState(host["name"], host["name"], None)
    state.update(
        compute=compute_node(host),
        service={
            "host": host["name"],
            "binary": "nova-compute",
            "disabled": not host["enabled"],
            "forced_down": not host["up"],
            "last_seen_up": timeutils.utcnow(),
        },
        aggregates=[
            objects.Aggregate(metadata=a["metadata"])
            for a in aggregates
            if host["name"] in a["hosts"]
        ],
        inst_dict={instance: None for instance in host["instances"]},
    )
    return state


def server_group(inventory: Json, group_id: str) -> Any:
    group = next(g for g in inventory["server_groups"] if g["id"] == group_id)
    return objects.InstanceGroup(
        uuid=group_id,
        policy=group["policy"],
        policies=[group["policy"]],
        members=group["members"],
        hosts=[
            h["name"] for h in inventory["hosts"] if set(h["instances"]) & set(group["members"])
        ],
        _rules={name: str(value) for name, value in group.get("rules", {}).items()},
    )


def request_spec(inventory: Json, request: Json) -> Any:
    hints = request["scheduler_hints"]
    return objects.RequestSpec(
        instance_uuid="ffffffff-ffff-4fff-8fff-ffffffffffff",
        project_id=request["project_id"],
        availability_zone=request["availability_zone"],
        flavor=objects.Flavor(**{"root_gb": 0, "ephemeral_gb": 0, "swap": 0, **request["flavor"]}),
        image=objects.ImageMeta.from_dict(request["image"]),
        instance_group=server_group(inventory, hints["group"][0]) if "group" in hints else None,
        scheduler_hints=hints,
    )


def fits(host: Json, flavor: Json) -> bool:
    """Placement's part, which comes before Nova's loop."""
    for name, asked in ("vcpus", "vcpus"), ("memory_mb", "memory_mb"), ("disk_gb", "root_gb"):
        r = host[name]
        room = int((r["total"] - r["reserved"]) * r["allocation_ratio"]) - r["used"]
        if flavor[asked] > min(room, r["total"]):
            return False
    return True


def answer(cloud: Json, timing: bool) -> list[dict[str, float] | float]:
    nova.conf.CONF(["--config-file", cloud["conf"]], default_config_dirs=[])
    settings = nova.conf.CONF.filter_scheduler
    filtering, weighing = filters.HostFilterHandler(), weights.HostWeightHandler()
    classes = {
        cls.__name__: cls for cls in filtering.get_matching_classes(settings.available_filters)
    }
    chain = [classes[name]() for name in settings.enabled_filters]
    weighers = [cls() for cls in weighing.get_matching_classes(settings.weight_classes)]
    inventory = cloud["inventory"]
    for aggregate in inventory["aggregates"]:
        aggregate["hosts"] = set(aggregate["hosts"])
    prefilters.store(inventory["aggregates"])
    states = [host_state(host, inventory["aggregates"]) for host in inventory["hosts"]]

    answers: list[dict[str, float] | float] = []
    for request in cloud["requests"]:
        spec = request_spec(inventory, request)
        admitted = prefilters.admitted(spec, inventory, cloud["zones_by_placement"])
        candidates = [
            state
            for state, host in zip(states, inventory["hosts"], strict=True)
            if host["name"] in admitted and (not timing or fits(host, request["flavor"]))
        ]
        began = time.perf_counter()
        passed = filtering.get_filtered_objects(chain, candidates, spec) or []
        weighed = weighing.get_weighed_objects(weighers, passed, spec)
        took = time.perf_counter() - began
        answers.append(took if timing else {host.obj.host: host.weight for host in weighed})
    return answers


if __name__ == "__main__":
    logging.disable(logging.CRITICAL)
    if "--release" in sys.argv:
        print(version.version_string().partition(".")[0])
    else:
        json.dump(
            [answer(cloud, "--time" in sys.argv) for cloud in json.load(sys.stdin)], sys.stdout
        )
