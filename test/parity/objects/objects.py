"""Nova's own serializer, as a filter of JSON.

`specs` prints the RequestSpecs that internal/openstack/novaobject/testdata holds.
`load` reads answers of select_destinations, and prints what Nova makes of each,
beside what Nova would have sent.
"""

import json
import sys
from types import SimpleNamespace
from typing import Any

from nova import objects
from nova.objects import base
from nova.scheduler import utils
from nova.virt import hardware
from oslo_serialization import jsonutils

objects.register_all()
SERIALIZER = base.NovaObjectSerializer()


def uuid(digit: int) -> str:
    return "-".join(str(digit) * length for length in (8, 4, 4, 4, 12))


def spec(extra_specs: dict[str, str], properties: dict[str, Any], **more: Any) -> Any:
    flavor = objects.Flavor(
        flavorid="42",
        name="small",
        vcpus=2,
        memory_mb=2048,
        root_gb=20,
        ephemeral_gb=5,
        swap=512,
        extra_specs=extra_specs,
    )
    image = objects.ImageMeta.from_dict(
        {"id": uuid(2), "name": "debian", "disk_format": "qcow2", "properties": properties}
    )
    made = objects.RequestSpec.from_components(
        None,
        uuid(1),
        image,
        flavor,
        hardware.numa_get_constraints(flavor, image),
        objects.InstancePCIRequests(requests=[]),
        {},
        None,
        None,
        project_id="alpha",
        user_id="alice",
    )
    for name, value in more.items():
        setattr(made, name, value)
    return made


def specs() -> dict[str, Any]:
    port = objects.RequestGroup.from_port_request(
        None,
        uuid(4),
        {"resources": {"NET_BW_EGR_KILOBIT_PER_SEC": 1000}, "required": ["CUSTOM_B", "CUSTOM_A"]},
    )
    loose = objects.RequestGroup(
        use_same_provider=False,
        resources={"VGPU": 1},
        forbidden_traits={"CUSTOM_C"},
        in_tree=uuid(5),
        aggregates=[[uuid(6), uuid(7)]],
        forbidden_aggregates={uuid(8)},
    )
    destination = objects.Destination(
        host="node3",
        node="node3.lab.test",
        cell=objects.CellMapping(uuid=uuid(9)),
        allow_cross_cell_move=True,
        forbidden_aggregates={uuid(8)},
    )
    destination.require_aggregates([uuid(6), uuid(7)])
    destination.require_aggregates([uuid(5)])
    return {
        "boot": spec(
            {"trait:CUSTOM_FAST": "required"},
            {
                "architecture": "amd64",
                "hw_pmu": "yes",
                "hw_boot_menu": "no",
                "hw_video_ram": "16",
                "trait:CUSTOM_SAFE": "required",
                "mappings": [{"virtual": "ami"}],
                "colour": "red",
            },
            availability_zone="east",
            num_instances=3,
            is_bfv=True,
            scheduler_hints={"group": ["gone"], "same_host_volume_id": [uuid(5)]},
            instance_group=objects.InstanceGroup(
                uuid=uuid(3),
                project_id="beta",
                policy="anti-affinity",
                rules={"max_server_per_host": "2"},
                members=[uuid(1)],
                hosts=["node1", "node1"],
            ),
            requested_resources=[port, loose],
            request_level_params=objects.RequestLevelParams(
                root_required={"CUSTOM_R"}, root_forbidden={"CUSTOM_F"}, same_subtree=[[uuid(4)]]
            ),
            requested_networks=objects.NetworkRequestList(
                objects=[
                    objects.NetworkRequest(network_id=uuid(6), address="10.0.0.5"),
                    objects.NetworkRequest(port_id=uuid(4)),
                ]
            ),
        ),
        "move": spec(
            {"hw:cpu_policy": "dedicated"},
            {},
            requested_destination=destination,
            ignore_hosts=["node1"],
            pci_requests=objects.InstancePCIRequests(
                requests=[
                    objects.InstancePCIRequest(
                        count=2,
                        alias_name="accelerator",
                        spec=[{"vendor_id": "1234"}],
                        numa_policy="required",
                    )
                ]
            ),
            network_metadata=objects.NetworkMetadata(physnets={"physnet1"}, tunneled=True),
        ),
        "rebuild": spec(
            {},
            {},
            image=None,
            force_hosts=["node3"],
            force_nodes=["node3.lab.test"],
            scheduler_hints={"_nova_check_type": ["rebuild"], "group": [uuid(3)]},
        ),
    }


def own_selection(case: dict[str, Any]) -> Any:
    limits = {}
    if ratios := case.get("limits"):
        limits["numa_topology"] = objects.NUMATopologyLimits(
            cpu_allocation_ratio=ratios["cpu_ratio"],
            ram_allocation_ratio=ratios["ram_ratio"],
            network_metadata=specs()["move"].network_metadata,
        )
    host = SimpleNamespace(
        uuid=case["provider_id"],
        host=case["service"],
        nodename=case["node"],
        cell_uuid=case["cell"],
        limits=limits,
        aggregates=[objects.Aggregate(metadata={"availability_zone": case["zone"]})],
    )
    if not (allocation := case.get("allocation")):
        return objects.Selection.from_host_state(host)
    providers = {
        provider: {"resources": amounts} for provider, amounts in allocation["resources"].items()
    }
    return objects.Selection.from_host_state(
        host, {"allocations": providers, "mappings": allocation["mappings"]}, "1.36"
    )


def plain(value: Any) -> Any:
    """Every field that is set, without the record of which ones have changed."""
    if isinstance(value, base.NovaObject):
        fields = {name: plain(getattr(value, name)) for name in value.fields if name in value}
        if isinstance(value, objects.Selection):
            fields["allocation_request"] = json.loads(value.allocation_request)
        return [value.obj_name(), value.VERSION, fields]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, (list, set)) else value


def load(question: dict[str, Any]) -> dict[str, Any]:
    own = [[own_selection(case) for case in cases] for cases in question["answer"]]
    own_dicts = jsonutils.to_primitive([selections[0].to_dict() for selections in own])
    loaded = SERIALIZER.deserialize_entity(None, question["objects"])
    with_port = spec({}, {}, requested_resources=specs()["boot"].requested_resources[:1])
    utils.fill_provider_mapping(with_port, loaded[0][0])
    return {
        "berth": plain([loaded, SERIALIZER.deserialize_entity(None, question["dicts"])]),
        "nova": plain([own, SERIALIZER.deserialize_entity(None, own_dicts)]),
        "port_providers": with_port.requested_resources[0].provider_uuids,
    }


if sys.argv[1] == "specs":
    lines = (
        f'"{name}": {jsonutils.dumps(SERIALIZER.serialize_entity(None, made), sort_keys=True)}'
        for name, made in specs().items()
    )
    print("{\n" + ",\n".join(lines) + "\n}")
else:
    print(json.dumps(load(json.load(sys.stdin))))
