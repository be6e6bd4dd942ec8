"""Cinder's scheduler with the operator's lines, on pools in memory. Import this first."""

from __future__ import annotations

import eventlet

eventlet.monkey_patch()  # As cinder-scheduler does, before anything else is imported.

import pathlib
import uuid
from typing import Any
from unittest import mock

from cinder import context, objects
from oslo_config import cfg
from oslo_utils import timeutils

objects.register_all()

from cinder.scheduler import driver, host_manager

from berth_cinder import client

CONF = cfg.CONF
CONF(["--config-file", str(pathlib.Path(__file__).parent.parent / "cinder.conf")], project="cinder")
mock.patch("cinder.volume.api.API").start()  # The filters for same_host and different_host use it.


def pool(host: str, free_gb: int) -> Any:
    state = host_manager.PoolState(f"{host}@lvm", None, None, "pool")
    figures = {"total_capacity_gb": 1000, "free_capacity_gb": free_gb}
    state.update_from_volume_capability(
        {**figures, "provisioned_capacity_gb": 1000 - free_gb, "timestamp": timeutils.utcnow()},
        {"availability_zone": "nova"},
    )
    return state


def scheduler(kind: Any, pools: list[Any]) -> Any:
    """A driver that needs neither a database nor a broker."""
    client.session.cache_clear()
    with (
        mock.patch.object(driver.volume_rpcapi, "VolumeAPI"),
        mock.patch.object(host_manager.HostManager, "_update_backend_state_map"),
        mock.patch.object(context, "get_admin_context"),
    ):
        made = kind()
    made.host_manager.get_all_backend_states = lambda _: pools
    return made


def member() -> Any:
    return context.RequestContext("user", "project", is_admin=False, remote_address="192.0.2.1")


def spec(
    operation: str | None, size: int = 10, host: str | None = None, **more: Any
) -> dict[str, Any]:
    volume = {"size": size, "project_id": "project", "host": host, **more.pop("volume", {})}
    return {
        "operation": operation,
        "volume_id": str(uuid.uuid4()),
        "volume_properties": volume,
        "volume_type": {"extra_specs": {}},
        **more,
    }
