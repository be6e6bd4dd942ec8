"""The filter, which asks Berth about all of Nova's candidates at once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from nova.scheduler import filters, request_filter, utils
from oslo_log import log

from berth_nova import advice, candidates
from berth_nova.options import CONF

LOG = log.getLogger(__name__)

# Nova has no option for pre-filters, so this one joins its list when the shim is loaded.
request_filter.ALL_REQUEST_FILTERS.append(candidates.lift_limit)


class BerthFilter(filters.BaseHostFilter):
    """Keeps the hosts that Berth lets through."""

    def __init__(self) -> None:
        super().__init__()
        self._adviser = advice.Adviser()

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
        try:
            answer = self._adviser.decide(spec_obj, names)
        except Exception as error:
            if not advice.follows_others(spec_obj):
                raise
            # Nova frees the earlier servers' allocations only if it is left with no host.
            LOG.warning(
                "A multi-create fails at this server: %s",
                error,
                instance_uuid=spec_obj.instance_uuid,
            )
            return []
        return [state for state in states if answer is None or state.host in answer.passed]
