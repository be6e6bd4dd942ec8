"""Answers where a new volume may go with the installed Cinder's own filters.

Reads a JSON list of clouds on standard input: an inventory in Berth's format, and new
volumes. Writes, for each volume, the pools that pass Cinder's three default filters.
"""

import json
import logging
import sys
import warnings
from typing import Any

warnings.simplefilter("ignore")

from cinder import objects  # noqa: E402

objects.register_all()

from cinder.scheduler import host_manager  # noqa: E402
from cinder.scheduler.filters import availability_zone_filter, capabilities_filter, capacity_filter  # noqa: E402
from cinder.volume import driver  # noqa: E402, F401  (registers the default ratio)

Json = dict[str, Any]

FILTERS = [
    availability_zone_filter.AvailabilityZoneFilter(),
    capacity_filter.CapacityFilter(),
    capabilities_filter.CapabilitiesFilter(),
]


def pool_state(pool: Json) -> Any:
    """What cinder-scheduler keeps after the pool's report."""
    backend, _, name = pool["name"].partition("#")
    state = host_manager.PoolState(backend, None, None, name)
    report = {**pool, **pool["extra_capabilities"], "timestamp": None}
    service = {"availability_zone": pool["availability_zone"]}
    state.update_from_volume_capability(report, service=service)
    return state


def filter_properties(volume: Json, volume_type: Json) -> Json:
    """What cinder-api sends the scheduler for a create that names no zone."""
    zones = volume_type["extra_specs"].get("RESKEY:availability_zones")
    return {
        "size": volume["size_gb"], "volume_type": volume_type, "resource_type": volume_type,
        "request_spec": {"availability_zones": zones.split(",") if zones else None},
    }


def passes(state: Any, properties: Json) -> bool:
    return all(check.backend_passes(state, properties) for check in FILTERS)


def answer(cloud: Json) -> list[list[str]]:
    states = [pool_state(pool) for pool in cloud["inventory"]["pools"]]
    types = {t["name"]: t for t in cloud["inventory"]["volume_types"]}
    asked = [filter_properties(volume, types[volume["volume_type"]]) for volume in cloud["volumes"]]
    return [[state.host for state in states if passes(state, ask)] for ask in asked]


if __name__ == "__main__":
    logging.disable(logging.CRITICAL)
    json.dump([answer(cloud) for cloud in json.load(sys.stdin)], sys.stdout)
