"""The call to Berth, and doing without it."""

from __future__ import annotations

import functools
from typing import Any

from cinder import exception, service_auth
from cinder.compute import nova
from keystoneauth1 import loading, token_endpoint
from oslo_log import log

from berth_cinder import options
from berth_cinder.options import CONF, GROUP

LOG = log.getLogger(__name__)


@functools.cache
def session() -> Any:
    """One for the process, since Cinder makes a new filter and weigher for each volume."""
    options.check()
    return loading.load_session_from_conf_options(CONF, GROUP, auth=_credentials())


def _credentials() -> Any:
    if CONF.berth.token:
        return token_endpoint.Token(CONF.berth.url, CONF.berth.token)
    for group in (GROUP, service_auth.SERVICE_USER_GROUP, nova.NOVA_GROUP):
        if credentials := loading.load_auth_from_conf_options(CONF, group):
            return credentials
    return None


def _post(question: dict[str, Any]) -> tuple[str, str]:
    response = session().post(
        CONF.berth.url.rstrip("/") + "/v1/cinder/select",
        json=question,
        global_request_id=question["global_request_id"],
        redirect=False,  # The token would follow.
        log=False,
    )
    answer = response.json()
    for warning in answer.get("warnings", ()):
        LOG.warning("Berth, on volume %s: %r", question["volume_id"], warning)
    if "refusal" not in answer and answer["pool"] not in question["pools"]:
        raise ValueError(f"{answer['pool']!r} was not offered")
    return answer.get("pool", ""), answer.get("refusal", "")


def choose(question: dict[str, Any]) -> str | None:
    """Berth's pool, or None if Cinder is to choose. Raises NoValidBackend for a refusal."""
    volume, pool = question["volume_id"], None
    try:
        pool, refusal = _post(question)
    except Exception as error:  # From Keystone, the network, or an answer of another form.
        LOG.warning("Berth gave no decision on volume %s: %r", volume, error)
        must_ask = question["local_to_instance"] or CONF.berth.on_failure == "refuse"
        refusal = "it gave no decision" if must_ask else ""
    if not CONF.berth.shadow:
        if refusal:
            raise exception.NoValidBackend(reason=f"Berth: {refusal}")
        return pool
    if pool is not None and question["pools"][:1] not in ([pool], []):
        LOG.warning(
            "Shadow mode: Cinder's choice of %s for volume %s stands. Berth's answer: %r",
            question["pools"][0],
            volume,
            pool or refusal,
        )
    return None
