"""The filter, which asks Berth about all of Nova's candidates at once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from nova.scheduler import filters, utils

from berth_nova.advice import Adviser
from berth_nova.options import CONF


class BerthFilter(filters.BaseHostFilter):
    """Keeps the hosts that Berth lets through."""

    def __init__(self) -> None:
        super().__init__()
        self._adviser = Adviser()

    def filter_all(self, filter_obj_list: Iterable[Any], spec_obj: Any) -> list[Any]:
        states = list(filter_obj_list)
        # Overriding filter_all bypasses Nova's own test for a rebuild.
        if not states or utils.request_is_rebuild(spec_obj):
            return states
        names = [state.host for state in states]
        if CONF.berth.shadow:
            if len(states) == 1:  # Nova runs no weigher on a single host.
                self._adviser.compare(spec_obj, names, names[0])
            return states
        answer = self._adviser.decide(spec_obj, names)
        return [state for state in states if answer is None or state.host in answer.passed]
