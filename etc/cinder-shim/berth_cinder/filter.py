"""The filter, which leaves the weighers only the pools that an operation can end on."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from cinder.scheduler import filters

from berth_cinder import client, question
from berth_cinder.options import CONF


class BerthFilter(filters.BaseBackendFilter):
    """If no pool is left, no weigher runs. It then asks Berth itself, for the reason."""

    def filter_all(self, filter_obj_list: Iterable[Any], filter_properties: Any) -> list[Any]:
        states = list(filter_obj_list)
        asked = question.build(filter_properties, (state.backend_id for state in states))
        if asked is None or len(asked["pools"]) == len(states) > 0:
            return states
        if not asked["pools"]:
            client.choose(asked)
        possible = set(asked["pools"])
        return [state for state in states if CONF.berth.shadow or state.backend_id in possible]
