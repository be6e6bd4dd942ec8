"""Writes what the installed Nova would ask of Placement for each case on standard input."""

import json
import logging
import sys
import uuid
import warnings
from typing import Any
from unittest import mock

warnings.simplefilter("ignore")

import nova.conf  # noqa: E402
from nova import context, exception, objects, version  # noqa: E402

objects.register_all()

from nova.db.api import api as database  # noqa: E402
from nova.db.api import models  # noqa: E402
from nova.objects import aggregate  # noqa: E402
from nova.scheduler import request_filter, utils  # noqa: E402
from nova.virt import hardware  # noqa: E402

Json = dict[str, Any]
ADMIN = context.get_admin_context()
CONF = nova.conf.CONF
IMAGE_ID = str(uuid.uuid4())
OPTIONS = {
    "IsolatedAggregates": "enable_isolated_aggregate_filtering",
    "ImageTypeSupport": "query_placement_for_image_type_support",
    "ImageMetadata": "image_metadata_prefilter",
}


def request_group(group: Json) -> Any:
    return objects.RequestGroup(
        requester_id=group["RequesterID"],
        resources=group["Resources"],
        required_traits=set(group["RequiredTraits"] or ()),
        forbidden_traits=set(group["ForbiddenTraits"] or ()),
        aggregates=group["MemberOf"] or [],
        forbidden_aggregates=set(group["ForbiddenAggregates"] or ()),
        in_tree=group["InTree"] or None,
    )


def request_spec(case: Json) -> Any:
    spec, request = case["Spec"], case["Spec"]["Request"]
    flavor, image = request["Flavor"], request["Image"]
    ports = [objects.NetworkRequest(port_id=str(uuid.uuid4()))] if case["RemoteManaged"] else []
    return objects.RequestSpec(
        flavor=objects.Flavor(
            name="flavor",
            vcpus=flavor["VCPUs"],
            memory_mb=flavor["MemoryMB"],
            root_gb=flavor["RootGB"],
            ephemeral_gb=flavor["EphemeralGB"],
            swap=flavor["SwapMB"],
            extra_specs=flavor["ExtraSpecs"],
        ),
        image=objects.ImageMeta.from_dict(
            {
                "id": IMAGE_ID,
                "name": "image",
                "disk_format": image["DiskFormat"],
                "properties": image["Properties"],
            }
        ),
        is_bfv=request["BootFromVolume"],
        project_id="project",
        availability_zone=None,
        requested_networks=objects.NetworkRequestList(objects=ports),
        requested_resources=[request_group(group) for group in spec["Groups"] or ()],
        requested_destination=objects.Destination(
            aggregates=[",".join(any_of) for any_of in spec["MemberOf"] or ()],
            forbidden_aggregates=set(spec["ForbiddenAggregates"] or ()),
        ),
        request_level_params=objects.RequestLevelParams(
            root_required=set(spec["RootRequired"] or ()),
            root_forbidden=set(spec["RootForbidden"] or ()),
            same_subtree=spec["SameSubtree"] or [],
        ),
    )


def answer(case: Json) -> Json:
    for ours, theirs in OPTIONS.items():
        CONF.set_override(theirs, case["Options"][ours], group="scheduler")
    spec = request_spec(case)
    try:
        topology = hardware.numa_get_constraints(spec.flavor, spec.image)
        request_filter.process_reqspec(ADMIN, spec)
        asked = [utils.resources_from_request_spec(ADMIN, spec, None)]
    except exception.NovaException as refusal:
        # Nova's API makes the same checks, so no scheduler gets this request.
        return {"Invalid": type(refusal).__name__}
    if asked[0].cpu_pinning_requested and case["Options"]["PCPUFallback"]:
        asked.append(
            utils.resources_from_request_spec(ADMIN, spec, None, enable_pinning_translate=False)
        )
    return {
        "Queries": [request.to_querystring() for request in asked],
        "SharedCPUs": sum(len(cell.cpuset) for cell in topology.cells) if topology else 0,
    }


def main() -> None:
    if "--release" in sys.argv:
        print(version.version_string().split(".")[0])
        return
    logging.disable(logging.CRITICAL)
    CONF([], default_config_files=[])
    question = json.load(sys.stdin)
    database.context_manager.configure(connection="sqlite://")
    models.BASE.metadata.create_all(database.get_engine())
    for each in question["Aggregates"]:
        aggregate._aggregate_create_in_db(
            ADMIN, {"name": each["ID"], "uuid": each["ID"]}, each["Metadata"]
        )
    # These two stand for Neutron, and for the cells' lists of services.
    with (
        mock.patch("nova.network.neutron.API.is_remote_managed_port", return_value=True),
        mock.patch(
            "nova.objects.service.get_minimum_version_all_cells",
            return_value=objects.service.SERVICE_VERSION,
        ),
    ):
        json.dump([answer(case) for case in question["Cases"]], sys.stdout)


main()
