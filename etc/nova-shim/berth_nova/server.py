"""What Nova's databases know of a server that its RequestSpec does not."""

from __future__ import annotations

import dataclasses
from typing import Any

from nova import context, exception, objects


@dataclasses.dataclass(frozen=True)
class Server:
    move: bool = False
    volume_ids: tuple[str, ...] = ()
    new_volumes: bool = False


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
    ids = [field(d, "volume_id") for d in devices if field(d, "destination_type") == "volume"]
    return Server(move, tuple(i for i in ids if i), new_volumes=not all(ids))


def field(nova_object: Any, name: str) -> Any:
    """A field, or None. Reading one that is not set would raise, or query the database."""
    if nova_object is not None and nova_object.obj_attr_is_set(name):
        return getattr(nova_object, name)
    return None
