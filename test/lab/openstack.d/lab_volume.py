"""A Cinder driver that stores nothing but accounts for a finite, thick pool."""

import time
from typing import Any

from cinder import context as cinder_context
from cinder import exception, objects
from cinder.volume import driver, manager, volume_types

CAPACITY_GB = 1000


def _nothing(*args: Any, **kwargs: Any) -> None:
    return None


# A retype to another backend copies the data through cinder-volume, and there is none.
manager.VolumeManager._copy_volume_data = _nothing


class Driver(driver.VolumeDriver):
    VERSION = "1.0"

    check_for_setup_error = _nothing
    create_cloned_volume = extend_volume = _nothing
    create_snapshot = create_volume_from_snapshot = delete_snapshot = _nothing
    create_export = ensure_export = remove_export = terminate_connection = _nothing

    def create_volume(self, volume: Any) -> None:
        if "lab:broken" in volume_types.get_volume_type_extra_specs(volume.volume_type_id):
            raise exception.VolumeBackendAPIException(data="the volume type is marked lab:broken")

    def retype(self, *args: Any) -> bool:
        return True

    def delete_volume(self, volume: Any) -> None:
        """Cinder starts deleting a migration's source before it takes the attachments
        off that record, and loses them to a disk that is faster than a real one."""
        context, deadline = cinder_context.get_admin_context(), time.monotonic() + 20
        while time.monotonic() < deadline and len(
                objects.VolumeAttachmentList.get_all_by_volume_id(context, volume.id)):
            time.sleep(0.2)

    def initialize_connection(self, volume: Any, connector: dict[str, Any],
                              **kwargs: Any) -> dict[str, Any]:
        return {"driver_volume_type": "local", "data": {"volume_id": volume.id}}

    def clone_image(self, *args: Any, **kwargs: Any) -> tuple[None, bool]:
        return None, True

    def migrate_volume(self, context: cinder_context.RequestContext, volume: Any,
                       host: dict[str, Any]) -> tuple[bool, None]:
        """Move a detached volume at once; leave an attached one to Nova's swap."""
        return volume.attach_status != "attached", None

    def update_migrated_volume(self, context: cinder_context.RequestContext, volume: Any,
                               new_volume: Any, status: str) -> dict[str, str]:
        return {"_name_id": new_volume.name_id}

    def _update_volume_stats(self) -> None:
        volumes = objects.VolumeList.get_all_by_host(
            cinder_context.get_admin_context(), self.host)
        used = sum(volume.size for volume in volumes)
        self._stats = {
            "volume_backend_name": self.configuration.safe_get("volume_backend_name"),
            "vendor_name": "lab",
            "driver_version": self.VERSION,
            "storage_protocol": "iSCSI",
            "pools": [{
                "pool_name": "pool",
                "node": self.host.partition("@")[0],
                "total_capacity_gb": CAPACITY_GB,
                "free_capacity_gb": CAPACITY_GB - used,
                "provisioned_capacity_gb": used,
                "total_volumes": len(volumes),
                "reserved_percentage": 0,
                "thick_provisioning_support": True,
                "thin_provisioning_support": False,
                "multiattach": True,
            }],
        }
