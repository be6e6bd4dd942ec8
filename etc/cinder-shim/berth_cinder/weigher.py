"""The weigher, which shows Berth the ranking of Cinder's own weighers."""

from __future__ import annotations

from typing import Any

from cinder.scheduler import weights

from berth_cinder import client, question


class BerthWeigher(weights.BaseHostWeigher):
    """Lifts the pool in which Berth holds room above all others."""

    minval, maxval = 0.0, 1.0
    _lead = 0.0

    def weigh_objects(self, weighed_obj_list: list[Any], weight_properties: Any) -> list[float]:
        ranked = sorted(weighed_obj_list, key=lambda weighed: weighed.weight, reverse=True)
        asked = question.build(weight_properties, (weighed.obj.backend_id for weighed in ranked))
        chosen = client.choose(asked) if asked and asked["pools"] else None
        self._lead = ranked[0].weight - ranked[-1].weight + 1
        return [float(weighed.obj.backend_id == chosen) for weighed in weighed_obj_list]

    def weight_multiplier(self) -> float:
        return self._lead

    def _weigh_object(self, obj: Any, weight_properties: Any) -> float:
        raise NotImplementedError("pools are weighed together")
