"""The weigher, which puts the hosts in the order of the answer that the filter got."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nova.scheduler import weights

from berth_nova import advice
from berth_nova.options import CONF


class BerthWeigher(weights.BaseHostWeigher):
    """Scores Berth's first choice 1, its second 1/2, its third 1/3, and other hosts 0."""

    minval = 0.0
    maxval = 1.0

    def __init__(self) -> None:
        super().__init__()
        self._adviser = advice.Adviser()

    def weight_multiplier(self, host_state: Any) -> float:
        return float(CONF.berth.weight_multiplier)

    def weigh_objects(self, weighed_obj_list: Sequence[Any], weight_properties: Any) -> list[float]:
        if CONF.berth.shadow:
            # This weigher is the last, so the weights so far are Nova's verdict.
            best = max(weighed_obj_list, key=lambda weighed: weighed.weight)
            names = [weighed.obj.host for weighed in weighed_obj_list]
            self._adviser.compare(weight_properties, names, best.obj.host)
            return [0.0] * len(names)
        return [self._weigh_object(weighed.obj, weight_properties) for weighed in weighed_obj_list]

    def _weigh_object(self, host_state: Any, spec: Any) -> float:
        answer = advice.given(spec)
        if answer is None or host_state.host not in answer.preferred:
            return 0.0
        return 1 / (1 + answer.preferred.index(host_state.host))
