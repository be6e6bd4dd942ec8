"""Asking Berth once for each instance, and doing without it when it fails."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from nova import exception
from oslo_log import log

from berth_nova import options, question, server
from berth_nova.client import Answer, Client
from berth_nova.options import CONF

LOG = log.getLogger(__name__)


@dataclasses.dataclass
class _Memory:
    """What one select_destinations call has learnt. It lives on that call's RequestSpec."""

    answers: dict[str, Answer | None] = dataclasses.field(default_factory=dict)
    servers: dict[str, server.Server] = dataclasses.field(default_factory=dict)
    # After one failure the rest of a multi-create does not wait for Berth again.
    failed: bool = False


def _memory(spec: Any) -> _Memory:
    memory: _Memory = vars(spec).setdefault("_berth_memory", _Memory())
    return memory


def server_of(spec: Any) -> server.Server:
    """The instance being placed, which is looked up only once."""
    servers = _memory(spec).servers
    if spec.instance_uuid not in servers:
        servers[spec.instance_uuid] = server.look_up(spec.instance_uuid)
    return servers[spec.instance_uuid]


def given(spec: Any) -> Answer | None:
    """The answer that the instance being placed has had, if any."""
    return _memory(spec).answers.get(spec.instance_uuid)


def follows_others(spec: Any) -> bool:
    """Whether Nova has already claimed hosts for other servers of this multi-create."""
    return any(uuid != spec.instance_uuid for uuid in _memory(spec).answers)


class Adviser:
    def __init__(self) -> None:
        options.check()
        self._client = Client()

    def decide(self, spec: Any, hosts: Sequence[str]) -> Answer | None:
        """Berth's answer, or None if Nova is to choose. Raises NoValidHost for a refusal."""
        memory = _memory(spec)
        # Nova filters once more after a multi-create, for alternates: that is no new question.
        if spec.instance_uuid in memory.answers:
            return given(spec)
        placing = server_of(spec)
        answer = self._ask(spec, question.build(spec, placing, hosts))
        if answer is None and not placing.move and question.is_strict(spec):
            raise exception.NoValidHost(
                reason="Berth gave no decision, and only it can place a server next to its volumes."
            )
        if answer is None and CONF.berth.on_failure == "refuse":
            raise exception.NoValidHost(reason="Berth gave no decision.")
        if answer is not None and answer.refusal:
            raise exception.NoValidHost(reason=f"Berth: {answer.refusal}")
        return answer

    def compare(self, spec: Any, hosts: Sequence[str], choice: str) -> None:
        """Tell Berth of Nova's choice. Whatever goes wrong, that choice stands."""
        if spec.instance_uuid in _memory(spec).answers:
            return
        try:
            asked = question.build(spec, server_of(spec), hosts)
        except Exception:
            LOG.exception("Berth could not be asked", instance_uuid=spec.instance_uuid)
            return
        answer = self._ask(spec, {**asked, "nova_choice": choice})
        if answer is not None and answer.shadow in ("different", "refused"):
            LOG.warning(
                "Shadow mode: Nova's choice of %s stands. Berth's answer: %r",
                choice,
                answer.refusal or answer.preferred[0],
                instance_uuid=spec.instance_uuid,
            )

    def _ask(self, spec: Any, asked: dict[str, Any]) -> Answer | None:
        memory, answer = _memory(spec), None
        if not memory.failed:
            try:
                answer = self._client.ask(asked)
            except Exception as error:  # From Keystone, the network, or a body of another form.
                memory.failed = True
                LOG.warning("Berth gave no decision: %r", error, instance_uuid=spec.instance_uuid)
        # Those on a move may say that it parts the server from its data.
        report = LOG.warning if asked["request"]["move"] else LOG.info
        for warning in answer.warnings if answer else ():
            report("Berth: %r", warning, instance_uuid=spec.instance_uuid)
        memory.answers[spec.instance_uuid] = answer
        return answer
