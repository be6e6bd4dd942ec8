"""Time a burst of boots at Nova's own endpoint."""

import os
import sys
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from lab_populate import client
from lab_seed import seeded_hosts, sql

CALLERS = 32  # Nova's API has as many threads.
PATIENCE_SECONDS = 900


def boots(clouds_yaml: Path, count: int, flavor: str) -> None:
    """The servers have no port, and are watched in the databases, to spare Nova's API."""
    if seeded_hosts():
        sys.exit("nothing can boot on seeded hosts; run 'seed 0' first")
    cloud = yaml.safe_load(clouds_yaml.read_text())["clouds"]["alice"]
    nova = client(cloud, "compute")
    image = client(cloud, "image").get("/v2/images?name=tiny").json()["images"][0]["id"]
    name = f"boots-{uuid.uuid4().hex[:8]}"
    body = {"server": {"name": name, "flavorRef": flavor, "imageRef": image, "networks": "none"}}
    servers: list[str] = []

    def boot(_: int) -> None:
        servers.append(nova.post("/servers", json=body, microversion="2.37").json()["server"]["id"])

    def states() -> Counter[str]:
        return Counter(
            state
            for (state,) in sql(
                " UNION ALL ".join(
                    f"SELECT vm_state FROM {cell}.instances "
                    f"WHERE display_name = '{name}' AND deleted = 0"
                    for cell in ("nova", "nova_cell2", "nova_cell0")
                )
            )
        )

    def pause(since: float) -> None:
        if time.perf_counter() - since > PATIENCE_SECONDS:
            sys.exit(f"gave up on the servers called {name}: {dict(states())}")
        time.sleep(0.2)

    nova.get("/flavors")  # Signs in.
    load, began = os.getloadavg()[0], time.perf_counter()
    try:
        with ThreadPoolExecutor(CALLERS) as pool:
            list(pool.map(boot, range(count)))
        accepted = time.perf_counter() - began
        while (seen := states())["active"] + seen["error"] < count:
            pause(began)
        print(
            f"servers={count} active={seen['active']} accepted={accepted:.1f}s "
            f"done={time.perf_counter() - began:.1f}s load={load:.1f}..{os.getloadavg()[0]:.1f}",
            flush=True,
        )
    finally:
        began = time.perf_counter()
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda server: nova.delete(f"/servers/{server}"), servers))
        while states():
            pause(began)
    if seen["error"]:
        sys.exit(f"{seen['error']} servers went to ERROR")
