"""From Cinder's filter properties to the body of POST /v1/cinder/select."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable
from typing import Any

from berth_cinder.options import CONF

# The filter property in which the driver names the backend that Cinder is checking.
TARGET = "berth_target"
# What Nova names a server's blank volume.
_BLANK_VOLUME = re.compile(r"[0-9a-f-]{36}-blank-vol")


def build(properties: dict[str, Any], pools: Iterable[str]) -> dict[str, Any] | None:
    """The question about some pools, best first. None if the operation takes no room of Berth's."""
    spec, offered = properties.get("request_spec") or {}, list(pools)
    # Cinder also runs its filters for groups, and to list the pools of a type.
    terms = _terms(properties, offered) if spec.get("volume_id") else None
    if terms is None:
        return None
    if backend := terms.get("backend"):
        offered = [pool for pool in offered if backend in (pool, pool.partition("#")[0])]
    context, volume = properties["context"], spec["volume_properties"]
    specs = properties["volume_type"].get("extra_specs") or {}
    return {
        "volume_id": spec["volume_id"],
        "project_id": volume.get("project_id"),
        "size_gb": properties["size"],
        "extra_specs": {key: value or "" for key, value in specs.items()},
        "pools": offered,
        "global_request_id": context.global_id,
        "local_to_instance": None,
        "shadow": CONF.berth.shadow,
        **terms,
    }


def _terms(properties: dict[str, Any], offered: list[str]) -> dict[str, Any] | None:
    spec = properties["request_spec"]
    operation, volume = spec.get("operation"), spec["volume_properties"]
    present = volume.get("cluster_name") or volume.get("host")
    if operation in (None, "create_volume"):  # Cinder means to name this one too, and does not.
        return _create(properties)
    if operation == "extend_volume":
        growth = int(properties["new_size"]) - properties["size"]
        return {"operation": "extend", "backend": present, "size_gb": growth}
    if operation == "migrate_volume" and TARGET in properties:
        return {"operation": "migrate", "backend": properties[TARGET]}
    # Cinder moves a volume only if its pool does not suit the new type.
    stays = present in offered or spec.get("migration_policy") != "on-demand"
    if operation == "retype_volume" and not stays:
        attached = volume.get("attach_status") == "attached"
        return {"operation": "retype", "attached_from": present if attached else None}
    return None


def _create(properties: dict[str, Any]) -> dict[str, Any]:
    spec, context = properties["request_spec"], properties["context"]
    hints, zones = properties.get("scheduler_hints") or {}, spec.get("availability_zones") or []
    name = spec["volume_properties"].get("display_name") or ""
    return {
        "operation": "create",
        # A clone's or a snapshot's source, or a group. Cinder applies it after the weighers.
        "backend": spec.get("resource_backend"),
        "availability_zone": zones[0] if len(zones) == 1 else None,
        "tried": (properties.get("retry") or {}).get("backends"),
        "local_to_instance": hints.get("local_to_instance"),
        "admin": bool(context.is_admin),
        "source_id": spec.get("snapshot_id") or spec.get("image_id") or spec.get("source_volid"),
        "volume_type_id": spec["volume_properties"].get("volume_type_id"),
        # A tenant's text could have Berth refuse the question, and so bring about the fallback.
        "name": name if _BLANK_VOLUME.fullmatch(name) else None,
        "remote_address": _client(context.remote_address or ""),
    }


def _client(addresses: str) -> str | None:
    """Behind proxies, Cinder has all of X-Forwarded-For."""
    try:
        return str(ipaddress.ip_address(addresses.partition(",")[0].partition("%")[0].strip()))
    except ValueError:
        return None
