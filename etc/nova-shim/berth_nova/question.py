"""From Nova's RequestSpec to the body of POST /v1/nova/select."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from berth_nova.options import CONF
from berth_nova.server import Server, field

VOLUME_HINT = "same_host_volume_id"


def build(spec: Any, server: Server, hosts: Iterable[str]) -> dict[str, Any]:
    return {
        "request": {
            "instance_ids": [spec.instance_uuid],
            "project_id": field(spec, "project_id"),
            "availability_zone": field(spec, "availability_zone"),
            "flavor": _flavor(spec.flavor, _group_traits(spec)),
            "image": _image(field(spec, "image")),
            "scheduler_hints": _hints(spec),
            "volumes": [{"id": volume} for volume in server.volume_ids],
            "boot_from_volume": bool(field(spec, "is_bfv")),
            "move": server.move,
            "hosts": list(dict.fromkeys(hosts)),
        },
        # A server of a multi-create keeps its num_instances for life.
        "batch": not server.move and (field(spec, "num_instances") or 1) > 1,
        "random": CONF.filter_scheduler.host_subset_size > 1,
        "new_volumes": bool(server.new_volumes),
        "volumes_to_create": server.new_volumes,
    }


def is_strict(spec: Any) -> bool:
    """Whether the request itself shows that, at boot, Nova's own choice will not do."""
    hints = _hints(spec)
    of_flavor = (field(spec.flavor, "extra_specs") or {}).get("berth:data_locality", "")
    modes = hints.get("data_locality") or [of_flavor]
    return VOLUME_HINT in hints or "strict-local" in modes


def _hints(spec: Any) -> dict[str, list[str]]:
    stored = field(spec, "scheduler_hints") or {}
    hints = {key: list(values) for key, values in stored.items() if key != "_nova_check_type"}
    if hints.get("different_host") == []:  # From candidates.lift_limit.
        del hints["different_host"]
    # Nova's own record of the group outranks the hint, which may name a deleted one.
    hints.pop("group", None)
    if group := field(field(spec, "instance_group"), "uuid"):
        hints["group"] = [group]
    return hints


def _group_traits(spec: Any) -> dict[str, str]:
    """What ports and devices require, as extra specs: it admits a server to isolated aggregates."""
    groups = field(spec, "requested_resources") or ()
    traits = [trait for group in groups for trait in field(group, "required_traits") or ()]
    return {f"trait_ports:{trait}": "required" for trait in traits}


def _flavor(flavor: Any, more_specs: dict[str, str]) -> dict[str, Any]:
    return {
        "id": field(flavor, "flavorid"),
        "name": field(flavor, "name"),
        "vcpus": flavor.vcpus,
        "memory_mb": flavor.memory_mb,
        "root_gb": field(flavor, "root_gb"),
        "ephemeral_gb": field(flavor, "ephemeral_gb"),
        "swap_mb": field(flavor, "swap"),
        "extra_specs": {**(field(flavor, "extra_specs") or {}), **more_specs},
    }


def _image(image: Any) -> dict[str, Any]:
    known = field(image, "properties")
    values = {name: field(known, name) for name in (known.fields if known is not None else ())}
    properties = {k: str(v) for k, v in values.items() if isinstance(v, (str, int, float))}
    properties.update({f"trait:{name}": "required" for name in values.get("traits_required") or ()})
    return {"id": field(image, "id"), "properties": properties}
