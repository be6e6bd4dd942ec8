"""Seed hosts that exist as records only, and time nova-scheduler against them."""

import logging

logging.disable(logging.WARNING)

import nova.cmd.scheduler  # noqa: F401  First, because it chooses between eventlet and threads.

import argparse
import math
import os
import sys
import time
import uuid
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pymysql
import requests
import sqlalchemy
from nova import config, context as nova_context, objects
from nova.context import RequestContext as Context
from nova.scheduler import rpcapi
from nova.scheduler.client.report import SchedulerReportClient as Placement
from oslo_config import cfg

CONF = cfg.CONF
VCPUS, MEMORY_MB, DISK_GB = 32, 65536, 1000
INVENTORY = {
    "VCPU": {"total": VCPUS, "allocation_ratio": 4.0},
    "MEMORY_MB": {"total": MEMORY_MB, "reserved": 512},
    "DISK_GB": {"total": DISK_GB},
}


def sql(statement: str, *args: str) -> tuple[tuple[Any, ...], ...]:
    url = sqlalchemy.engine.make_url(CONF.database.connection)
    with pymysql.connect(host=url.host, port=url.port, user=url.username, password=url.password,
                         database=url.database, autocommit=True) as db, db.cursor() as cursor:
        cursor.execute(statement, args or None)
        return tuple(cursor.fetchall())


def seeded_hosts() -> list[str]:
    return [row[0] for row in sql("SELECT host FROM services WHERE host REGEXP '^sim[0-9]+$'")]


def provider_id(host: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, host))


def check(response: requests.Response) -> None:
    if not response.ok:
        sys.exit(f"{response.request.method} {response.url}: {response.text}")


def add_host(context: Context, placement: Placement, cell: Any, host: str) -> None:
    node = provider_id(host)
    check(placement.post("/resource_providers", {"name": host, "uuid": node}, version="1.20"))
    check(placement.put(f"/resource_providers/{node}/inventories",
                        {"resource_provider_generation": 0, "inventories": INVENTORY}))
    check(placement.put(f"/resource_providers/{node}/traits",
                        {"resource_provider_generation": 1, "traits": ["COMPUTE_NODE"]},
                        version="1.6"))
    objects.ComputeNode(
        context, uuid=node, host=host, hypervisor_hostname=host, host_ip=CONF.my_ip, mapped=1,
        hypervisor_type="fake", hypervisor_version=1000, cpu_info="{}", metrics="[]", stats={},
        supported_hv_specs=[objects.HVSpec.from_list(["x86_64", "fake", "hvm"])],
        vcpus=VCPUS, vcpus_used=0, running_vms=0, current_workload=0,
        memory_mb=MEMORY_MB, memory_mb_used=512, free_ram_mb=MEMORY_MB - 512,
        local_gb=DISK_GB, local_gb_used=0, free_disk_gb=DISK_GB, disk_available_least=DISK_GB,
        cpu_allocation_ratio=4.0, ram_allocation_ratio=1.0, disk_allocation_ratio=1.0).create()
    objects.HostMapping(context, host=host, cell_mapping=cell).create()
    objects.Service(context, host=host, binary="nova-compute", topic="compute",
                    report_count=0).create()


def remove_host(placement: Placement, host: str) -> None:
    check(placement.delete(f"/resource_providers/{provider_id(host)}"))
    for table in ("nova_api.host_mappings", "compute_nodes", "services"):
        sql(f"DELETE FROM {table} WHERE host = %s", host)


def seed(context: Context, placement: Placement, args: argparse.Namespace) -> None:
    wanted = {f"sim{number:04}" for number in range(1, args.hosts + 1)}
    present = set(seeded_hosts())
    cell = next(c for c in objects.CellMappingList.get_all(context) if c.name == "cell1")
    for host in sorted(present - wanted):
        remove_host(placement, host)
    for host in sorted(wanted - present):
        add_host(context, placement, cell, host)

    # MariaDB stands in for their heartbeats.
    heartbeat = "UPDATE services SET last_seen_up = UTC_TIMESTAMP() WHERE host REGEXP '^sim[0-9]+$'"
    sql(heartbeat)
    sql(f"CREATE OR REPLACE EVENT sim_heartbeat ON SCHEDULE EVERY 10 SECOND DO {heartbeat}")
    print(f"{len(wanted)} seeded hosts")


def report_instances(context: Context, scheduler: rpcapi.SchedulerAPI) -> None:
    """Tell the scheduler, as every real nova-compute does, which servers a host has.

    Until it has heard that twice it queries the database per host and request.
    """
    hosts = seeded_hosts()
    for _ in range(2):
        for host in hosts:
            scheduler.sync_instance_info(context, host, [])
        time.sleep(2 + len(hosts) / 100)


def bench(context: Context, placement: Placement, args: argparse.Namespace) -> None:
    scheduler = rpcapi.SchedulerAPI()
    flavor = objects.Flavor.get_by_flavor_id(context, args.flavor)
    image = objects.ImageMeta.from_dict({"disk_format": "raw", "properties": {}})
    hints = dict(hint.split("=", 1) for hint in args.hint)
    owner = uuid.uuid4().hex
    claimed: list[str] = []

    def select(_: int) -> float:
        server = str(uuid.uuid4())
        spec = objects.RequestSpec.from_components(
            context, server, image, flavor, None, objects.InstancePCIRequests(requests=[]),
            {"scheduler_hints": hints}, None, None, project_id=owner, user_id=owner)
        claimed.append(server)
        began = time.perf_counter()
        scheduler.select_destinations(context, spec, [server],
                                      return_objects=True, return_alternates=True)
        return (time.perf_counter() - began) * 1000

    if not args.no_instance_reports:
        report_instances(context, scheduler)
    pool = ThreadPoolExecutor(args.concurrency)
    try:
        list(pool.map(select, range(10)))  # warm-up
        load = os.getloadavg()[0]
        began = time.perf_counter()
        times: list[float] = sorted(pool.map(select, range(args.requests)))
        elapsed = time.perf_counter() - began
    finally:
        pool.shutdown()
        for server in claimed:
            placement.delete(f"/allocations/{server}")

    def percentile(p: int) -> float:
        return times[math.ceil(len(times) * p / 100) - 1]

    (hosts,), = sql("SELECT COUNT(*) FROM compute_nodes WHERE deleted = 0")
    print(f"hosts={hosts} requests={len(times)} concurrency={args.concurrency} "
          f"min={times[0]:.0f}ms median={percentile(50):.0f}ms p99={percentile(99):.0f}ms "
          f"throughput={len(times) / elapsed:.2f}/s load={load:.1f}..{os.getloadavg()[0]:.1f}")


def at_least(minimum: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if int(text) < minimum:
            raise ValueError(text)
        return int(text)
    return count


def main() -> None:
    parser = argparse.ArgumentParser(prog="openstack")
    verbs = parser.add_subparsers(required=True)
    verb = verbs.add_parser("seed")
    verb.add_argument("hosts", type=at_least(0))
    verb.set_defaults(run=seed)
    verb = verbs.add_parser("bench")
    verb.add_argument("-n", "--requests", type=at_least(1), default=100)
    verb.add_argument("-c", "--concurrency", type=at_least(1), default=1)
    verb.add_argument("--flavor", default="tiny")
    verb.add_argument("--hint", action="append", default=[], metavar="KEY=VALUE")
    verb.add_argument("--no-instance-reports", action="store_true",
                      help="do not send the seeded hosts' instance lists to the scheduler first")
    verb.set_defaults(run=bench)
    args = parser.parse_args(sys.argv[2:])

    warnings.simplefilter("ignore")
    config.parse_args(sys.argv[:1], default_config_files=[sys.argv[1]])
    objects.register_all()
    args.run(nova_context.get_admin_context(), Placement(), args)
