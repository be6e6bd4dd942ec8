"""The one call to Berth."""

from __future__ import annotations

import dataclasses
from typing import Any

from keystoneauth1 import loading, token_endpoint
from oslo_context import context

from berth_nova.options import CONF, GROUP


class BerthError(Exception):
    """Berth answered, but not with a decision."""


@dataclasses.dataclass(frozen=True)
class Answer:
    passed: frozenset[str]
    preferred: tuple[str, ...] = ()
    refusal: str = ""
    warnings: tuple[str, ...] = ()
    shadow: str = ""


class Client:
    """Connects on first use, so it may be made before nova-scheduler forks."""

    def __init__(self) -> None:
        self._url = CONF.berth.url.rstrip("/") + "/v1/nova/select"
        self._session = loading.load_session_from_conf_options(CONF, GROUP, auth=_credentials())

    def ask(self, question: dict[str, Any]) -> Answer:
        request = context.get_current()
        response = self._session.post(
            self._url,
            json=question,
            global_request_id=request.global_id if request else None,
            raise_exc=False,
            redirect=False,  # The token would follow.
            log=False,
        )
        if response.status_code != 200:
            raise BerthError(f"HTTP {response.status_code}: {response.text[:500]!r}")
        body = response.json()
        return Answer(
            passed=frozenset(body["passed"]),
            preferred=tuple(body["preferred"]),
            refusal=body.get("refusal", ""),
            warnings=tuple(body.get("warnings", ())),
            shadow=body.get("shadow", ""),
        )


def _credentials() -> Any:
    if CONF.berth.token:
        return token_endpoint.Token(CONF.berth.url, CONF.berth.token)
    own = loading.load_auth_from_conf_options(CONF, GROUP)
    return own or loading.load_auth_from_conf_options(CONF, "placement")
