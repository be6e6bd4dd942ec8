"""Plays oslo.messaging's side: each line of input is an order, answered by a line with its id."""

import json
import logging
import os
import sys
import threading
from typing import Any

import oslo_messaging
from oslo_config import cfg
from oslo_messaging._drivers import impl_rabbit

logging.basicConfig(level=logging.ERROR)
LOCK = threading.Lock()
TRANSPORTS: dict[str, Any] = {}
SERVERS: dict[str, Any] = {}


class Endpoint:
    target = oslo_messaging.Target(version="4.5")

    def echo(self, _context: dict[str, Any], **_arguments: Any) -> str:
        return "oslo"


def transport(url: str) -> Any:
    with LOCK:
        if url not in TRANSPORTS:
            TRANSPORTS[url] = oslo_messaging.get_rpc_transport(
                cfg.CONF, url, allowed_remote_exmods=["nova.exception"]
            )
        return TRANSPORTS[url]


def obey(order: dict[str, Any]) -> Any:
    verb, topic = order["verb"], order["topic"]
    target = oslo_messaging.Target(
        exchange=topic, topic=topic, server=order.get("server"), version="4.5"
    )
    if verb == "options":
        return [option.dest for option in impl_rabbit.rabbit_opts]
    if verb == "serve":
        SERVERS[topic] = oslo_messaging.get_rpc_server(
            transport(order["url"]), target, [Endpoint()], executor="threading"
        )
        return SERVERS[topic].start()
    if verb == "stop":
        server = SERVERS.pop(topic)
        server.stop()
        return server.wait()
    client = oslo_messaging.RPCClient(transport(order["url"]), target).prepare(
        fanout=verb == "fanout",
        timeout=order.get("timeout", 30),
        call_monitor_timeout=order.get("patience"),
    )
    context = {
        "request_id": "req-1",
        "timestamp": "2026-01-02T03:04:05.000006",
        "auth_token": "hunter2",
    }
    send = client.call if verb == "call" else client.cast
    return send(context, order.get("method", "echo"), **order.get("args", {}))


def answer(order: dict[str, Any]) -> None:
    try:
        outcome = {"result": obey(order)}
    except Exception as error:
        outcome = {
            "error": f"{type(error).__name__}: {error}",
            "kwargs": getattr(error, "kwargs", None),
        }
    with LOCK:
        print(json.dumps({"id": order["id"], **outcome}), flush=True)


for line in sys.stdin:
    threading.Thread(target=answer, args=(json.loads(line),), daemon=True).start()
os._exit(0)
