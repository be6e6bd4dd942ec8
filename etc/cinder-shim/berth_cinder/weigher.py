"""The weigher, which shows Berth the ranking of Cinder's own weighers."""

from __future__ import annotations

from typing import Any

from cinder import exception
from cinder.scheduler import weights
from cinder.scheduler.filters import capacity_filter

from berth_cinder import client, question
from berth_cinder.options import CONF


class BerthWeigher(weights.BaseHostWeigher):
    """Lifts the pool in which Berth holds room above all others."""

    minval, maxval = 0.0, 1.0
    _lead = 0.0

    def weigh_objects(self, weighed_obj_list: list[Any], weight_properties: Any) -> list[float]:
        ranked = sorted(weighed_obj_list, key=lambda weighed: weighed.weight, reverse=True)
        asked = question.build(weight_properties, (weighed.obj.backend_id for weighed in ranked))
        chosen = None
        if asked and asked["pools"]:
            chosen = client.choose(asked) or _still_fitting(ranked, asked, weight_properties)
        self._lead = ranked[0].weight - ranked[-1].weight + 1
        return [float(weighed.obj.backend_id == chosen) for weighed in weighed_obj_list]

    def weight_multiplier(self) -> float:
        return self._lead

    def _weigh_object(self, obj: Any, weight_properties: Any) -> float:
        raise NotImplementedError("pools are weighed together")


def _still_fitting(ranked: list[Any], asked: dict[str, Any], properties: Any) -> str:
    """Cinder's own choice. Other volumes may have taken its room during the call to Berth."""
    capacity = capacity_filter.CapacityFilter()
    for weighed in ranked:
        if weighed.obj.backend_id in asked["pools"] and (
            "CapacityFilter" not in CONF.scheduler_default_filters
            or capacity.backend_passes(weighed.obj, properties)
        ):
            return str(weighed.obj.backend_id)
    raise exception.NoValidBackend(reason="Other volumes have taken the room.")
