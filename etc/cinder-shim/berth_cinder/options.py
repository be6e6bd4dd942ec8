"""The [berth] section of cinder.conf."""

from __future__ import annotations

from typing import Any

from keystoneauth1 import loading
from oslo_config import cfg

CONF = cfg.CONF
GROUP = "berth"
FILTER = "BerthFilter"
WEIGHER = "BerthWeigher"

_OPTIONS = [
    cfg.URIOpt("url", schemes=["http", "https"], help="Where Berth listens. Required."),
    cfg.FloatOpt("timeout", default=5.0, min=0.01, help="Seconds that a volume waits for Berth."),
    cfg.StrOpt(
        "on_failure",
        default="fallback",
        choices=[
            ("fallback", "Cinder chooses, unless the volume has local_to_instance"),
            ("refuse", "The operation fails"),
        ],
        help="What becomes of a volume about which Berth does not answer.",
    ),
    cfg.BoolOpt("shadow", default=False, help="Ask Berth, and let Cinder's own choice stand."),
    cfg.StrOpt("token", secret=True, help="The server.token of a Berth without Keystone."),
    *loading.get_auth_common_conf_options(),
    *(option for option in loading.get_session_conf_options() if option.name != "timeout"),
]
CONF.register_opts(_OPTIONS, GROUP)


def list_opts() -> list[tuple[str, list[Any]]]:
    """For oslo-config-generator."""
    return [(GROUP, _OPTIONS)]


def check() -> None:
    """Raise if Cinder might not go where Berth holds room."""
    if not CONF.berth.url:
        raise cfg.RequiredOptError("url", cfg.OptGroup(GROUP))
    if CONF.scheduler_default_filters[-1:] != [FILTER]:
        raise ValueError(f"{FILTER} must be the last of scheduler_default_filters")
    if CONF.scheduler_default_weighers[-1:] != [WEIGHER]:
        raise ValueError(f"{WEIGHER} must be the last of scheduler_default_weighers")
    if CONF.scheduler_weight_handler.endswith("StochasticHostWeightHandler"):
        raise ValueError("scheduler_weight_handler must not draw a pool by lot")
