"""Lists the section and name of every option of Nova and of its libraries."""

import json
import sys

from oslo_config import cfg, generator

NAMESPACES = [
    "nova.conf",
    "keystonemiddleware.auth_token",
    "oslo.concurrency",
    "oslo.db",
    "oslo.log",
    "oslo.messaging",
    "oslo.middleware",
    "oslo.policy",
    "oslo.service.periodic_task",
    "oslo.service.service",
]

sys.stdin.read()
json.dump(
    [
        [group.name if isinstance(group, cfg.OptGroup) else group or "DEFAULT", option.dest]
        for _, groups in generator._list_opts(NAMESPACES)
        for group, options in groups
        for option in options
    ],
    sys.stdout,
)
