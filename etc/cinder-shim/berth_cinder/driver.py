"""Cinder's own scheduler, with the two things that a filter can neither see nor say."""

from __future__ import annotations

from typing import Any

from cinder.scheduler import filter_scheduler

from berth_cinder import client, question
from berth_cinder.options import CONF


class Scheduler(filter_scheduler.FilterScheduler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        client.session()  # A bad configuration stops the start.

    def backend_passes_filters(
        self, context: Any, backend: str, request_spec: Any, filter_properties: Any
    ) -> Any:
        """Cinder does not tell its filters where a migration is to."""
        properties = {**(filter_properties or {}), question.TARGET: backend}
        return super().backend_passes_filters(context, backend, request_spec, properties)

    def get_pools(self, context: Any, filters: Any) -> list[dict[str, Any]]:
        """Berth reads this list at each refresh, and so learns that it will be asked."""
        mark = {"berth_scheduler": "shadow" if CONF.berth.shadow else "serve"}
        pools = super().get_pools(context, filters)
        return [{**pool, "capabilities": {**pool["capabilities"], **mark}} for pool in pools]
