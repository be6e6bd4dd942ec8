"""Answers where a new volume may go with the installed Cinder's own filters.

Reads a JSON list of clouds on standard input: an inventory in Berth's format, whose pools are
taken as drivers' reports, and new volumes. Writes, for each cloud, the pools as Cinder's API
shows them, and for each volume those that pass Cinder's three default filters.
"""

import json
import logging
import sys
import warnings
from typing import Any

warnings.simplefilter("ignore")

from cinder import objects  # noqa: E402

objects.register_all()

from cinder.api.views import scheduler_stats  # noqa: E402
from cinder.scheduler import host_manager  # noqa: E402
from cinder.scheduler.filters import (  # noqa: E402
    availability_zone_filter,
    capabilities_filter,
    capacity_filter,
)
from cinder.volume import driver, volume_utils  # noqa: E402, F401  (driver has the default ratio)

Json = dict[str, Any]

FILTERS = [
    availability_zone_filter.AvailabilityZoneFilter(),
    capacity_filter.CapacityFilter(),
    capabilities_filter.CapabilitiesFilter(),
]


def pool_state(pool: Json) -> Any:
    """What cinder-scheduler keeps after the pool's report."""
    backend, _, name = pool["name"].partition("#")
    state = host_manager.BackendState(backend, None)
    report = {**pool, **pool["extra_capabilities"], "pool_name": name}
    service = {"availability_zone": pool["availability_zone"]}
    state.update_from_volume_capability({"timestamp": None, "pools": [report]}, service=service)
    return state.pools[name]


def allowed(states: list[Any], volume: Json, volume_type: Json) -> list[str]:
    """The pools for a create that names no zone."""
    zones = volume_utils.extract_availability_zones_from_volume_type(volume_type)
    if zones == []:  # cinder-api refuses the volume.
        return []
    properties = {
        "size": volume["size_gb"], "volume_type": volume_type, "resource_type": volume_type,
        "request_spec": {"availability_zones": zones},
    }
    return [s.host for s in states if all(f.backend_passes(s, properties) for f in FILTERS)]


def answer(cloud: Json) -> Json:
    states = [pool_state(pool) for pool in cloud["inventory"]["pools"]]
    types = {t["name"]: t for t in cloud["inventory"]["volume_types"]}
    listed = [{"name": state.host, "capabilities": dict(state.capabilities)} for state in states]
    return {
        "shown": scheduler_stats.ViewBuilder().pools(None, listed, detail=True),
        "allowed": [allowed(states, v, types[v["volume_type"]]) for v in cloud["volumes"]],
    }


if __name__ == "__main__":
    logging.disable(logging.CRITICAL)
    json.dump([answer(cloud) for cloud in json.load(sys.stdin)], sys.stdout)
