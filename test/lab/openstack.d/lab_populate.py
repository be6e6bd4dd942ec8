"""Create the lab's accounts and starter resources. Safe to run again.

    lab-populate identity TYPE=URL...
    lab-populate resources NODE...
    lab-populate disable NODE...
    lab-populate pools
"""

import sys
import time
from typing import Any

import yaml
from keystoneauth1 import adapter, session
from keystoneauth1.identity import v3

Cloud = dict[str, Any]  # One entry of clouds.yaml.

ROLES = {
    "service": ["admin", "service"],
    "service-only": ["service"],
    "alice": ["member"],
    "bob": ["member"],
}
SERVICE_NAMES = {"placement": "placement", "image": "glance", "network": "neutron",
                 "compute": "nova", "volumev3": "cinderv3", "block-storage": "cinder"}
FLAVORS = {  # vCPUs, RAM in MiB, disk in GiB
    "tiny": (1, 512, 1),
    "small": (1, 2048, 10),
    "medium": (2, 4096, 20),
    "large": (4, 16384, 40),
    "huge": (16, 49152, 80),
}


def client(cloud: Cloud, service_type: str) -> adapter.Adapter:
    auth = session.Session(auth=v3.Password(**cloud["auth"]), timeout=60)
    return adapter.Adapter(auth, service_type=service_type, interface="public")


def ensure(api: adapter.Adapter, path: str, kind: str, match: dict[str, str],
           **fields: Any) -> str:
    """Return the id of the item that has the `match` fields, creating it if need be."""
    for item in api.get(path).json()[kind + "s"]:
        if match.items() <= item.items():
            return str(item["id"])
    return str(api.post(path, json={kind: {**match, **fields}}).json()[kind]["id"])


def identity(clouds: dict[str, Cloud], endpoints: list[str]) -> None:
    keystone = client(clouds["admin"], "identity")
    # Tempest needs this role, which Zed's Keystone does not create.
    ensure(keystone, "/roles", "role", {"name": "manager"})
    for cloud, roles in ROLES.items():
        auth = clouds[cloud]["auth"]
        project = ensure(keystone, "/projects", "project", {"name": auth["project_name"]})
        user = ensure(keystone, "/users", "user", {"name": auth["username"]},
                      password=auth["password"])
        for name in roles:
            role = ensure(keystone, "/roles", "role", {"name": name})
            keystone.put(f"/projects/{project}/users/{user}/roles/{role}")
    for kind, url in (endpoint.split("=", 1) for endpoint in endpoints):
        service = ensure(keystone, "/services", "service", {"type": kind},
                         name=SERVICE_NAMES[kind])
        for interface in ("public", "internal"):
            ensure(keystone, "/endpoints", "endpoint",
                   {"service_id": service, "interface": interface},
                   url=url, region_id="RegionOne")


def resources(clouds: dict[str, Cloud], nodes: list[str]) -> None:
    nova, glance, neutron, cinder, placement = (
        client(clouds["admin"], kind)
        for kind in ("compute", "image", "network", "block-storage", "placement"))

    for name, (vcpus, ram, disk) in FLAVORS.items():
        ensure(nova, "/flavors", "flavor", {"id": name},
               name=name, vcpus=vcpus, ram=ram, disk=disk)

    if not glance.get("/v2/images?name=tiny&status=active").json()["images"]:
        image = glance.post("/v2/images", json={
            "name": "tiny", "visibility": "public",
            "disk_format": "raw", "container_format": "bare"}).json()
        glance.put(image["file"], data=bytes(4096),
                   headers={"Content-Type": "application/octet-stream"})

    network = ensure(neutron, "/v2.0/networks", "network", {"name": "lab"}, shared=True)
    ensure(neutron, "/v2.0/subnets", "subnet", {"name": "lab"},
           network_id=network, ip_version=4, cidr="198.18.0.0/20", enable_dhcp=False)

    for node in nodes:
        ensure(cinder, "/types", "volume_type", {"name": f"on-{node}"},
               extra_specs={"node": node})
    ensure(cinder, "/types", "volume_type", {"name": "multiattach"},
           extra_specs={"multiattach": "<is> True"})

    def waiting() -> set[str]:
        providers = placement.get("/resource_providers").json()["resource_providers"]
        pools = cinder.get("/scheduler-stats/get_pools").json()["pools"]
        backends = cinder.get("/os-services?binary=cinder-volume").json()["services"]
        computing = {p["name"].partition(".")[0] for p in providers if p["generation"] > 0}
        storing = [p["name"] for p in pools]
        storing += [b["host"] for b in backends if b["status"] == "disabled"]
        return set(nodes) - (computing & {host.partition("@")[0] for host in storing})

    deadline = time.monotonic() + 120
    while missing := waiting():
        if time.monotonic() > deadline:
            sys.exit(f"no resource provider or no Cinder pool: {' '.join(sorted(missing))}")
        time.sleep(1)


def disable(clouds: dict[str, Cloud], nodes: list[str]) -> None:
    nova, cinder = client(clouds["admin"], "compute"), client(clouds["admin"], "block-storage")
    for node in nodes:
        nova.put("/os-services/disable", json={"host": node, "binary": "nova-compute"})
        backend = {"host": f"{node}@lvm", "binary": "cinder-volume", "disabled_reason": "cell2"}
        cinder.put("/os-services/disable-log-reason", json=backend)


def pools(clouds: dict[str, Cloud], _: list[str]) -> None:
    """Wait until a restarted cinder-scheduler has heard from every backend in service."""
    cinder = client(clouds["admin"], "block-storage")
    deadline = time.monotonic() + 120
    while True:
        backends = cinder.get("/os-services?binary=cinder-volume").json()["services"]
        listed = cinder.get("/scheduler-stats/get_pools").json()["pools"]
        missing = {b["host"] for b in backends if (b["status"], b["state"]) == ("enabled", "up")}
        missing -= {pool["name"].partition("#")[0] for pool in listed}
        if not missing:
            return
        if time.monotonic() > deadline:
            sys.exit(f"no Cinder pool: {' '.join(sorted(missing))}")
        time.sleep(0.3)


def main() -> None:
    path, step, *args = sys.argv[1:]
    with open(path) as file:
        clouds = yaml.safe_load(file)["clouds"]
    steps = {"identity": identity, "resources": resources, "disable": disable, "pools": pools}
    steps[step](clouds, args)
