"""Making sure that the hosts with a server's volumes are among Nova's candidates.

Nova takes only [scheduler] max_placement_results candidates from Placement, before any
filter runs. It lifts that limit for a request that has one of its own affinity hints.
"""

from __future__ import annotations

from typing import Any

from berth_nova import advice, options, question, server
from berth_nova.options import CONF

# With no servers listed, this hint rules out no host.
_UNLIMITED_HINT = "different_host"


def lift_limit(_context: Any, spec: Any) -> bool:
    """A request pre-filter. It changes only nova-scheduler's own copy of the request."""
    if CONF.berth.shadow or options.FILTER not in CONF.filter_scheduler.enabled_filters:
        return False
    hints = server.field(spec, "scheduler_hints") or {}
    if question.VOLUME_HINT not in hints and not advice.server_of(spec).volume_ids:
        return False
    spec.scheduler_hints = {_UNLIMITED_HINT: [], **hints}
    return True
