"""The lab's verbs seed, bench and boots. They work with whichever scheduler serves Nova."""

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
from pathlib import Path

from nova import config, exception, objects
from nova.context import get_admin_context
from nova.scheduler import rpcapi
from nova.scheduler.client.report import SchedulerReportClient as Placement

from lab_boots import boots
from lab_seed import seed, seeded_hosts, sql


def report_instances(scheduler: rpcapi.SchedulerAPI, hosts: list[str]) -> None:
    """Tell the scheduler, as every real nova-compute does, which servers a host has.

    Until nova-scheduler has heard that twice it queries the database per host and request.
    """
    for _ in range(2):
        for host in hosts:
            scheduler.sync_instance_info(get_admin_context(), host, [])
        time.sleep(2 + len(hosts) / 100)


def bench(args: argparse.Namespace) -> None:
    scheduler, placement, seeded = rpcapi.SchedulerAPI(), Placement(), seeded_hosts()
    flavor = objects.Flavor.get_by_flavor_id(get_admin_context(), args.flavor)
    image = objects.ImageMeta.from_dict({"disk_format": "raw", "properties": {}})
    hints = dict(hint.split("=", 1) for hint in args.hint)
    owner = uuid.uuid4().hex
    claimed: dict[str, str] = {}

    def select(_: int, host: str = "") -> float:
        context, server = (
            get_admin_context(),
            str(uuid.uuid4()),
        )  # A context has a request's id and time.
        spec = objects.RequestSpec.from_components(
            context,
            server,
            image,
            flavor,
            None,
            objects.InstancePCIRequests(requests=[]),
            {"scheduler_hints": {} if host else hints},
            None,
            None,
            project_id=owner,
            user_id=owner,
        )
        if host:
            spec.requested_destination = objects.Destination(host=host)
        claimed[server] = ""
        began = time.perf_counter()
        answer = scheduler.select_destinations(
            context, spec, [server], return_objects=True, return_alternates=True
        )
        took = time.perf_counter() - began
        claimed[server] = answer[0][0].service_host
        return took * 1000

    def await_host(host: str) -> None:
        """Until Berth has read the seeded hosts, it would be timed on a smaller cloud."""
        deadline = time.monotonic() + 30 + len(seeded) / 10
        while True:
            try:
                select(0, host)
                return
            except exception.NoValidHost:
                if time.monotonic() > deadline:
                    raise
                time.sleep(2)

    pool = ThreadPoolExecutor(args.concurrency)
    try:
        if seeded:
            await_host(seeded[-1])
        if not args.no_instance_reports:  # Only now is the scheduler sure to hear them.
            report_instances(scheduler, seeded)
        list(pool.map(select, range(10)))  # warm-up
        load = os.getloadavg()[0]
        began = time.perf_counter()
        times: list[float] = sorted(pool.map(select, range(args.requests)))
        elapsed = time.perf_counter() - began
    finally:
        pool.shutdown()
        for server, host in claimed.items():  # As nova-compute does when a server is deleted.
            placement.delete(f"/allocations/{server}")
            if host:
                scheduler.delete_instance_info(get_admin_context(), host, server)

    def percentile(p: int) -> float:
        return times[math.ceil(len(times) * p / 100) - 1]

    ((hosts,),) = sql("SELECT COUNT(*) FROM compute_nodes WHERE deleted = 0")
    print(
        f"hosts={hosts} requests={len(times)} concurrency={args.concurrency} "
        f"min={times[0]:.1f}ms median={percentile(50):.1f}ms p99={percentile(99):.1f}ms "
        f"throughput={len(times) / elapsed:.2f}/s load={load:.1f}..{os.getloadavg()[0]:.1f}"
    )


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
    verb.set_defaults(run=lambda args: seed(args.hosts))
    verb = verbs.add_parser("bench")
    verb.add_argument("-n", "--requests", type=at_least(1), default=100)
    verb.add_argument("-c", "--concurrency", type=at_least(1), default=1)
    verb.add_argument("--flavor", default="tiny")
    verb.add_argument("--hint", action="append", default=[], metavar="KEY=VALUE")
    verb.add_argument(
        "--no-instance-reports",
        action="store_true",
        help="do not send the seeded hosts' instance lists to the scheduler first",
    )
    verb.set_defaults(run=bench)
    verb = verbs.add_parser("boots")
    verb.add_argument("servers", type=at_least(1))
    verb.add_argument("--flavor", default="tiny")
    verb.set_defaults(
        run=lambda args: boots(
            Path(sys.argv[1]).with_name("clouds.yaml"), args.servers, args.flavor
        )
    )
    args = parser.parse_args(sys.argv[2:])

    warnings.simplefilter("ignore")
    config.parse_args(sys.argv[:1], default_config_files=[sys.argv[1]])
    objects.register_all()
    args.run(args)
