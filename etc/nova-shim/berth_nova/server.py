"""What Nova's databases know of a server that its RequestSpec does not."""

from __future__ import annotations

import dataclasses
from typing import Any

from nova import context, exception, objects


@dataclasses.dataclass(frozen=True)
class Server:
    move: bool = False
    volume_ids: tuple[str, ...] = ()
    # The volumes that Nova will have Cinder create, as Berth's question has them.
    new_volumes: tuple[dict[str, Any], ...] = ()


def look_up(instance_uuid: str) -> Server:
    """A server has a BuildRequest until its first host is chosen, and a cell from then on."""
    admin = context.get_admin_context()
    try:
        build = objects.BuildRequest.get_by_instance_uuid(admin, instance_uuid)
        return _server(build.block_device_mappings or (), move=False)
    except exception.BuildRequestNotFound:
        pass
    try:
        cell = objects.InstanceMapping.get_by_instance_uuid(admin, instance_uuid).cell_mapping
    except exception.InstanceMappingNotFound:
        cell = None
    if cell is None:  # It was deleted while it waited for a host.
        return Server()
    # Not target_cell, whose copy would take the request's place in Nova's logs.
    context.set_target_cell(admin, cell)
    devices = objects.BlockDeviceMappingList.get_by_instance_uuid(admin, instance_uuid)
    return _server(devices, move=True)


def _server(devices: Any, move: bool) -> Server:
    volumes = [d for d in devices if field(d, "destination_type") == "volume"]
    ids = tuple(i for d in volumes if (i := field(d, "volume_id")))
    return Server(move, ids, tuple(_to_create(d) for d in volumes if not field(d, "volume_id")))


def _to_create(device: Any) -> dict[str, Any]:
    same = {name: field(device, name) for name in ("volume_type", "image_id", "snapshot_id")}
    return {"size_gb": field(device, "volume_size"), **same}


def field(nova_object: Any, name: str) -> Any:
    """A field, or None. Reading one that is not set would raise, or query the database."""
    if nova_object is not None and nova_object.obj_attr_is_set(name):
        return getattr(nova_object, name)
    return None
