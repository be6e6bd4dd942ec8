"""Nova's request pre-filters for aggregates and disabled hosts, on an API database in memory."""

import uuid
from typing import Any

from nova import context, exception
from nova.db.api import api as database
from nova.db.api import models
from nova.objects import aggregate as nova_aggregate
from nova.scheduler import request_filter

Json = dict[str, Any]
ADMIN = context.get_admin_context()
database.context_manager.configure(connection="sqlite://")


def store(aggregates: list[Json]) -> None:
    """Replace the database's aggregates, and give each its id."""
    models.BASE.metadata.drop_all(database.get_engine())
    models.BASE.metadata.create_all(database.get_engine())
    for aggregate in aggregates:
        aggregate["uuid"] = str(uuid.uuid4())
        values = {"name": aggregate["name"], "uuid": aggregate["uuid"]}
        nova_aggregate._aggregate_create_in_db(ADMIN, values, aggregate["metadata"])


def admitted(spec: Any, inventory: Json, zones: bool) -> set[str]:
    """The hosts that Placement would offer, given the aggregates that Nova asks it for."""
    spec.requested_destination = None
    try:
        request_filter.require_tenant_aggregate(ADMIN, spec)
    except exception.RequestFilterFailed:
        return set()
    if zones:
        request_filter.map_az_to_placement_aggregate(ADMIN, spec)
    request_filter.isolate_aggregates(ADMIN, spec)
    request_filter.compute_status_filter(ADMIN, spec)

    def members(ids: Any) -> set[str]:
        return {host for a in inventory["aggregates"] if a["uuid"] in ids for host in a["hosts"]}

    # nova-compute gives the provider of a disabled service that trait.
    takes_disabled = "COMPUTE_STATUS_DISABLED" not in spec.root_forbidden
    hosts = {host["name"] for host in inventory["hosts"] if host["enabled"] or takes_disabled}
    if destination := spec.requested_destination:
        for any_of in destination.aggregates or ():
            hosts &= members(any_of.split(","))
        hosts -= members(destination.forbidden_aggregates or ())
    return hosts
