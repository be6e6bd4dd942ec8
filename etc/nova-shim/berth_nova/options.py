"""The [berth] section of nova.conf."""

from __future__ import annotations

from typing import Any

import nova.conf
from keystoneauth1 import loading
from oslo_config import cfg

CONF = nova.conf.CONF
GROUP = "berth"
FILTER = "BerthFilter"
WEIGHER = "berth_nova.weigher.BerthWeigher"

_OPTIONS = [
    cfg.URIOpt("url", schemes=["http", "https"], help="Berth's address, without /v1. Required."),
    cfg.FloatOpt("timeout", default=5.0, min=0.01, help="Seconds to connect, and to answer."),
    cfg.StrOpt(
        "on_failure",
        default="fallback",
        choices=[("fallback", "Nova chooses, unless the boot is strict"), ("refuse", "It fails")],
        help="What becomes of a request when Berth gives no decision.",
    ),
    cfg.BoolOpt("shadow", default=False, help="Ask Berth, and let Nova's own choice stand."),
    cfg.FloatOpt(
        "weight_multiplier",
        default=1000.0,
        min=0,
        help="Weight of Berth's first choice. Keep it far above Nova's ordinary multipliers.",
    ),
    cfg.StrOpt("token", secret=True, help="Berth's server.token, where it uses no Keystone."),
    *(o for o in loading.get_session_conf_options() if o.name != "timeout"),
    *loading.get_auth_common_conf_options(),
]
CONF.register_opts(_OPTIONS, GROUP)


def list_opts() -> list[tuple[str, list[Any]]]:
    """For oslo-config-generator."""
    return [(GROUP, _OPTIONS)]


def check() -> None:
    """Stop nova-scheduler at start-up if the shim could not work as configured."""
    scheduler = CONF.filter_scheduler
    if not CONF.berth.url:
        raise cfg.RequiredOptError("url", cfg.OptGroup(GROUP))
    # Berth must see only hosts that Nova accepts, and in shadow mode Nova's whole weights.
    if scheduler.enabled_filters[-1:] != [FILTER]:
        raise ValueError(f"{FILTER} must be the last of [filter_scheduler] enabled_filters")
    if scheduler.weight_classes[-1:] != [WEIGHER]:
        raise ValueError(f"{WEIGHER} must be the last of [filter_scheduler] weight_classes")
