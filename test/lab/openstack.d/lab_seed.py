"""Hosts that exist as records only, written straight to the databases of Nova and Placement."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pymysql
import sqlalchemy
from nova.objects.service import SERVICE_VERSION
from oslo_config import cfg

CONF = cfg.CONF
VCPUS, MEMORY_MB, DISK_GB = 32, 65536, 1000
INVENTORY = {
    "VCPU": (VCPUS, 0, 4.0),
    "MEMORY_MB": (MEMORY_MB, 512, 1.0),
    "DISK_GB": (DISK_GB, 0, 1.0),
}
SEEDED = "REGEXP '^sim[0-9]+$'"
PROVIDERS = "placement.resource_providers"


@contextmanager
def transaction() -> Iterator[Any]:
    url = sqlalchemy.engine.make_url(CONF.database.connection)
    with (
        pymysql.connect(
            host=url.host,
            port=url.port,
            user=url.username,
            password=url.password,
            database=url.database,
        ) as db,
        db.cursor() as cursor,
    ):
        yield cursor
        db.commit()


def sql(statement: str, *args: Any) -> tuple[tuple[Any, ...], ...]:
    with transaction() as cursor:
        cursor.execute(statement, args or None)
        return tuple(cursor.fetchall())


def seeded_hosts() -> list[str]:
    return [row[0] for row in sql(f"SELECT host FROM services WHERE host {SEEDED} ORDER BY id")]


def add_hosts(cursor: Any, hosts: list[str]) -> None:
    cursor.executemany(
        f"INSERT INTO {PROVIDERS} (name, uuid, generation) VALUES (%s, %s, %s)",
        [(host, str(uuid.uuid5(uuid.NAMESPACE_DNS, host)), 2) for host in hosts],
    )

    def for_each(table: str, computed: dict[str, str], **fixed: Any) -> None:
        """Add a row for each new provider, which is one that has no root yet."""
        columns = {"created_at": "UTC_TIMESTAMP()", **computed, **dict.fromkeys(fixed, "%s")}
        cursor.execute(
            f"INSERT INTO {table} (`{'`, `'.join(columns)}`) SELECT {', '.join(columns.values())} "
            f"FROM {PROVIDERS} p WHERE root_provider_id IS NULL ORDER BY id",
            list(fixed.values()),
        )

    for name, (total, reserved, ratio) in INVENTORY.items():
        for_each(
            "placement.inventories",
            {
                "resource_provider_id": "p.id",
                "resource_class_id": "(SELECT id FROM placement.resource_classes "
                f"WHERE name = '{name}')",
            },
            total=total,
            reserved=reserved,
            allocation_ratio=ratio,
            min_unit=1,
            max_unit=total,
            step_size=1,
        )
    for trait in (
        "COMPUTE_NODE",
        "OWNER_NOVA",
    ):  # The current release schedules to no host that lacks the second.
        for_each(
            "placement.resource_provider_traits",
            {
                "resource_provider_id": "p.id",
                "trait_id": f"(SELECT id FROM placement.traits WHERE name = '{trait}')",
            },
        )
    for_each(
        "compute_nodes",
        {
            "uuid": "p.uuid",
            "host": "p.name",
            "hypervisor_hostname": "p.name",
            "updated_at": "UTC_TIMESTAMP()",
        },
        host_ip=CONF.my_ip,
        mapped=1,
        deleted=0,
        hypervisor_type="fake",
        hypervisor_version=1000,
        cpu_info="{}",
        metrics="[]",
        stats="{}",
        supported_instances='[["x86_64", "fake", "hvm"]]',
        vcpus=VCPUS,
        vcpus_used=0,
        running_vms=0,
        current_workload=0,
        memory_mb=MEMORY_MB,
        memory_mb_used=512,
        free_ram_mb=MEMORY_MB - 512,
        local_gb=DISK_GB,
        local_gb_used=0,
        free_disk_gb=DISK_GB,
        disk_available_least=DISK_GB,
        cpu_allocation_ratio=4.0,
        ram_allocation_ratio=1.0,
        disk_allocation_ratio=1.0,
    )
    for_each(
        "nova_api.host_mappings",
        {
            "host": "p.name",
            "cell_id": "(SELECT id FROM nova_api.cell_mappings WHERE name = 'cell1')",
        },
    )
    for_each(
        "services",
        {"host": "p.name", "uuid": "UUID()", "last_seen_up": "UTC_TIMESTAMP()"},
        binary="nova-compute",
        topic="compute",
        report_count=0,
        disabled=0,
        forced_down=0,
        deleted=0,
        version=SERVICE_VERSION,
    )
    cursor.execute(
        f"UPDATE {PROVIDERS} SET root_provider_id = id, created_at = UTC_TIMESTAMP(), "
        "updated_at = UTC_TIMESTAMP() WHERE root_provider_id IS NULL"
    )


def remove_hosts(cursor: Any, hosts: list[str]) -> None:
    cursor.execute(f"UPDATE {PROVIDERS} SET root_provider_id = NULL WHERE name IN %s", [hosts])
    for table in (
        "allocations",
        "inventories",
        "resource_provider_traits",
        "resource_provider_aggregates",
    ):
        cursor.execute(
            f"DELETE placement.{table} FROM placement.{table} JOIN {PROVIDERS} p "
            "ON p.id = resource_provider_id WHERE p.root_provider_id IS NULL"
        )
    cursor.execute(f"DELETE FROM {PROVIDERS} WHERE root_provider_id IS NULL")
    for table in ("nova_api.host_mappings", "compute_nodes", "services"):
        cursor.execute(f"DELETE FROM {table} WHERE host IN %s", [hosts])


def seed(count: int) -> None:
    wanted, present = {f"sim{number:04}" for number in range(1, count + 1)}, set(seeded_hosts())
    with transaction() as cursor:
        if present - wanted:
            remove_hosts(cursor, sorted(present - wanted))
        if wanted - present:
            add_hosts(cursor, sorted(wanted - present))
    # Without fresh statistics, MariaDB plans Placement's queries for the cloud's former size.
    sql(
        f"ANALYZE TABLE {PROVIDERS}, placement.inventories, placement.resource_provider_traits, "
        "compute_nodes, services"
    )

    # MariaDB stands in for their heartbeats.
    heartbeat = f"UPDATE services SET last_seen_up = UTC_TIMESTAMP() WHERE host {SEEDED}"
    sql(heartbeat)
    sql(f"CREATE OR REPLACE EVENT sim_heartbeat ON SCHEDULE EVERY 10 SECOND DO {heartbeat}")
    print(f"{len(wanted)} seeded hosts")
