"""Times Cinder's choice among 1,000 pools, in turns with and without the plug-in.

Cinder's filters and weighers, the HTTP call, and Berth with its store on disk are real.
The pools are an inventory's, and there is no Keystone.
"""

from __future__ import annotations

import rig

import json
import pathlib
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

import requests
from cinder.scheduler.filter_scheduler import FilterScheduler
from rig import CONF

from berth_cinder.driver import Scheduler

HOSTS = [f"compute-{n:04}.dc1.example.org" for n in range(1000)]
VOLUMES = 500


def start_berth(binary: str, work: pathlib.Path) -> subprocess.Popen[bytes]:
    totals = {name: {"total": 1000} for name in ("vcpus", "memory_mb", "disk_gb")}
    room = {"total_capacity_gb": 1000, "free_capacity_gb": 1000}
    cloud = {
        "hosts": [{"name": host, **totals} for host in HOSTS],
        "pools": [{"name": f"{host}@lvm#pool", **room} for host in HOSTS],
    }
    (work / "cloud.json").write_text(json.dumps(cloud))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    CONF.set_override("url", f"http://{address}", "berth")
    files = ["--inventory", str(work / "cloud.json"), "--data-dir", str(work / "data")]
    return subprocess.Popen(
        [binary, "serve", "--listen", address, *files], stderr=subprocess.DEVNULL
    )


def await_berth() -> None:
    for _ in range(100):
        try:
            if requests.get(CONF.berth.url + "/readyz", timeout=5).ok:
                return
        except requests.ConnectionError:
            pass
        time.sleep(0.1)
    sys.exit("Berth did not start")


def milliseconds(scheduler: Any, weighers: list[str]) -> float:
    CONF.set_override("scheduler_default_weighers", weighers)
    user, spec = rig.member(), rig.spec(None)
    began = time.perf_counter()
    if scheduler._schedule(user, spec, {}) is None:
        sys.exit("a volume got no pool")
    return (time.perf_counter() - began) * 1000


def measure() -> None:
    CONF.set_override("on_failure", "refuse", "berth")
    # Two of the sample's filters need Cinder's broker.
    filters = ["AvailabilityZoneFilter", "CapacityFilter", "CapabilitiesFilter"]
    CONF.set_override("scheduler_default_filters", filters)
    stock = rig.scheduler(FilterScheduler, [rig.pool(host, 1000) for host in HOSTS])
    CONF.set_override("scheduler_default_filters", [*filters, "BerthFilter"])
    ours = rig.scheduler(Scheduler, [rig.pool(host, 1000) for host in HOSTS])
    runs = [
        (
            milliseconds(stock, ["CapacityWeigher"]),
            milliseconds(ours, ["CapacityWeigher", "BerthWeigher"]),
        )
        for _ in range(VOLUMES)
    ]
    for name, times in [
        ("Cinder alone", [without for without, _ in runs]),
        ("With the plug-in", [with_it for _, with_it in runs]),
        ("Added", [with_it - without for without, with_it in runs]),
    ]:
        median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[98]
        print(f"{name:18} median {median:5.1f} ms, 99th percentile {p99:5.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        berth = start_berth(sys.argv[1], pathlib.Path(folder))
        try:
            await_berth()
            measure()
        finally:
            berth.terminate()
            berth.wait()
