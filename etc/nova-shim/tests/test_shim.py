"""The shim inside Nova's own filter and weight handlers, against a scripted Berth."""

from __future__ import annotations

import http.server
import json
import logging
import threading
import types
import unittest
import uuid
from typing import Any
from unittest import mock

from nova import context, exception, objects
from nova.scheduler import filters, request_filter, utils, weights
from oslo_config import cfg

from berth_nova import candidates, options, server
from berth_nova.filter import BerthFilter
from berth_nova.options import CONF
from berth_nova.weigher import BerthWeigher

objects.register_all()
CONF([], default_config_files=[], default_config_dirs=[])
logging.getLogger().addHandler(logging.NullHandler())

HOSTS = ["a", "b", "c"]
HINT = {"same_host_volume_id": ["v"]}


class ScriptedBerth(http.server.BaseHTTPRequestHandler):
    server: Any

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append(types.SimpleNamespace(headers=self.headers, body=body))
        if self.server.reply is None:
            self.server.ended.wait()
            return
        status, reply = self.server.reply
        self.send_response(status)
        self.send_header("Location", self.path)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *args: Any) -> None:
        pass


class NovasWeigher(weights.BaseHostWeigher):
    def _weigh_object(self, host_state: Any, spec: Any) -> float:
        return -HOSTS.index(host_state.host)


def new_spec(**fields: Any) -> Any:
    flavor = objects.Flavor(vcpus=2, memory_mb=512, swap=64, extra_specs=fields.pop("specs", {}))
    return objects.RequestSpec(instance_uuid=str(uuid.uuid4()), flavor=flavor, **fields)


class ShimTest(unittest.TestCase):
    def setUp(self) -> None:
        self.berth: Any = http.server.ThreadingHTTPServer(("127.0.0.1", 0), ScriptedBerth)
        self.berth.calls, self.berth.ended = [], threading.Event()
        self.berth.reply = (200, {"passed": ["a", "b", "c"], "preferred": ["c", "b"]})
        threading.Thread(target=self.berth.serve_forever, args=(0.01,), daemon=True).start()
        for end in (self.berth.server_close, self.berth.shutdown, self.berth.ended.set):
            self.addCleanup(end)
        self.set(url=f"http://127.0.0.1:{self.berth.server_port}/", token="secret", timeout=60)
        self.set("filter_scheduler", enabled_filters=[options.FILTER])
        self.set("filter_scheduler", weight_classes=[options.WEIGHER])
        self.look_up = self.enterContext(mock.patch.object(server, "look_up"))
        self.look_up.return_value = server.Server()

    def set(self, group: str = "berth", **values: Any) -> None:
        for name, value in values.items():
            CONF.set_override(name, value, group)
            self.addCleanup(CONF.clear_override, name, group)

    def schedule(self, spec: Any, hosts: list[str] = HOSTS) -> list[str]:
        states = [types.SimpleNamespace(host=name, nodename=name) for name in hosts]
        passed = filters.HostFilterHandler().get_filtered_objects([BerthFilter()], states, spec)
        weighers = [NovasWeigher(), BerthWeigher()]
        ranked = weights.HostWeightHandler().get_weighed_objects(weighers, passed, spec)
        return [weighed.obj.host for weighed in ranked]

    def test_one_call_gives_berths_order(self) -> None:
        request = context.RequestContext()
        self.assertEqual(["c", "b", "a"], self.schedule(new_spec()))
        (call,) = self.berth.calls
        self.assertEqual("secret", call.headers["X-Auth-Token"])
        self.assertEqual(request.request_id, call.headers["X-OpenStack-Request-ID"])

    def test_only_hosts_that_both_allow_pass(self) -> None:
        self.berth.reply = (200, {"passed": ["b", "other"], "preferred": ["other"]})
        self.assertEqual(["b"], self.schedule(new_spec()))

    def test_the_question(self) -> None:
        self.look_up.return_value = server.Server(move=True, volume_ids=("v1",))
        properties = {"architecture": "x86_64", "trait:CUSTOM_X": "required"}
        group = objects.InstanceGroup(uuid=str(uuid.uuid4()))
        hints = {**HINT, "_nova_check_type": ["resize"], "group": ["stale"]}
        image = objects.ImageMeta.from_dict({"properties": properties})
        spec = new_spec(image=image, instance_group=group, scheduler_hints=hints, num_instances=3)
        self.schedule(spec, ["a", "a", "b"])
        body = self.berth.calls[0].body
        asked = body["request"]
        self.assertEqual({**HINT, "group": [group.uuid]}, asked["scheduler_hints"])
        self.assertEqual(
            {"hw_architecture": "x86_64", "trait:CUSTOM_X": "required"},
            asked["image"]["properties"],
        )
        self.assertEqual((["a", "b"], [{"id": "v1"}]), (asked["hosts"], asked["volumes"]))
        self.assertEqual((64, True), (asked["flavor"]["swap_mb"], asked["move"]))
        self.assertFalse(body["batch"])

    def test_the_question_describes_the_volumes_that_nova_will_create(self) -> None:
        image = str(uuid.uuid4())
        self.look_up.return_value = server._server(
            [
                objects.BlockDeviceMapping(destination_type="local", image_id=image),
                objects.BlockDeviceMapping(destination_type="volume", volume_id="v1"),
                objects.BlockDeviceMapping(
                    destination_type="volume", image_id=image, volume_size=8
                ),
            ],
            move=False,
        )
        self.schedule(new_spec())
        body = self.berth.calls[0].body
        self.assertEqual(([{"id": "v1"}], True), (body["request"]["volumes"], body["new_volumes"]))
        self.assertEqual(
            [{"size_gb": 8, "volume_type": None, "image_id": image, "snapshot_id": None}],
            body["volumes_to_create"],
        )

    def test_a_multi_create_asks_once_for_each_server(self) -> None:
        spec = new_spec(num_instances=2)
        self.schedule(spec)
        spec.instance_uuid = str(uuid.uuid4())
        self.schedule(spec)
        self.schedule(spec, ["a", "b"])  # Nova looks for alternates.
        self.assertEqual([True, True], [call.body["batch"] for call in self.berth.calls])

    def test_a_multi_create_fails_by_running_out_of_hosts(self) -> None:
        """An exception would skip Nova's clean-up of the servers before."""
        self.set(on_failure="refuse")
        refusal = (200, {"passed": [], "preferred": [], "refusal": "full"})
        for reply, fault in [
            (refusal, None),
            ((503, {}), None),
            (refusal, RuntimeError("no database")),
        ]:
            with self.subTest(reply=reply, fault=fault):
                spec = new_spec(num_instances=2)
                self.berth.reply, self.look_up.side_effect = (
                    (200, {"passed": HOSTS, "preferred": []}),
                    None,
                )
                self.assertEqual(HOSTS, self.schedule(spec))
                spec.instance_uuid = str(uuid.uuid4())
                self.berth.reply, self.look_up.side_effect = reply, fault
                self.assertEqual([], self.schedule(spec))

    def limit(self, spec: Any) -> Any:
        """How many candidates Nova would ask Placement for."""
        self.assertIn(candidates.lift_limit, request_filter.ALL_REQUEST_FILTERS)
        spec.flavor.root_gb = spec.flavor.ephemeral_gb = 0
        candidates.lift_limit(None, spec)
        return utils.resources_from_request_spec(None, spec, None)._limit

    def test_a_server_with_volumes_has_every_host_as_a_candidate(self) -> None:
        self.assertEqual(1000, self.limit(new_spec()))
        hinted = new_spec(scheduler_hints=HINT)
        self.assertIsNone(self.limit(hinted))
        self.schedule(hinted)
        self.assertEqual(HINT, self.berth.calls[0].body["request"]["scheduler_hints"])

        self.look_up.return_value = server.Server(volume_ids=("v",))
        apart = new_spec(scheduler_hints={"different_host": ["other"]})
        self.assertIsNone(self.limit(new_spec()))
        self.limit(apart)
        self.assertEqual({"different_host": ["other"]}, apart.scheduler_hints)
        self.set(shadow=True)
        self.assertEqual(1000, self.limit(new_spec(scheduler_hints=HINT)))

    def test_a_ports_traits_are_part_of_the_question(self) -> None:
        self.schedule(
            new_spec(requested_resources=[objects.RequestGroup(required_traits={"CUSTOM_NET"})])
        )
        flavor = self.berth.calls[0].body["request"]["flavor"]
        self.assertEqual({"trait_ports:CUSTOM_NET": "required"}, flavor["extra_specs"])

    def test_a_rebuild_is_left_alone(self) -> None:
        spec = new_spec(scheduler_hints={**HINT, "_nova_check_type": ["rebuild"]})
        self.assertEqual(["a"], self.schedule(spec, ["a"]))
        self.assertEqual([], self.berth.calls)

    def test_a_refusal_reaches_the_user(self) -> None:
        self.berth.reply = (200, {"passed": [], "preferred": [], "refusal": "100% full"})
        with self.assertRaisesRegex(exception.NoValidHost, "100% full"):
            self.schedule(new_spec())

    def test_every_failure_falls_back_or_refuses(self) -> None:
        for reply in [(503, {}), (400, {}), (401, {}), (307, {}), (200, {}), (200, "text"), None]:
            with self.subTest(reply=reply):
                self.berth.reply = reply
                self.set(on_failure="fallback", timeout=60 if reply else 0.05)
                self.assertEqual(HOSTS, self.schedule(new_spec()))
                self.set(on_failure="refuse")
                self.assertRaises(exception.NoValidHost, self.schedule, new_spec())

    def test_a_strict_boot_never_falls_back_and_a_move_does(self) -> None:
        self.berth.reply = (503, {})
        for fields in [
            {"scheduler_hints": HINT},
            {"scheduler_hints": {"data_locality": ["strict-local"]}},
            {"specs": {"berth:data_locality": "strict-local"}},
        ]:
            with self.subTest(fields=fields):
                self.look_up.return_value = server.Server()
                self.assertRaises(exception.NoValidHost, self.schedule, new_spec(**fields))
                self.look_up.return_value = server.Server(move=True)
                self.assertEqual(HOSTS, self.schedule(new_spec(**fields)))

    def test_a_multi_create_meets_a_failure_only_once(self) -> None:
        self.berth.reply = (503, {})
        spec = new_spec(num_instances=2)
        for _ in range(2):
            spec.instance_uuid = str(uuid.uuid4())
            self.assertEqual(HOSTS, self.schedule(spec))
        self.assertEqual(1, len(self.berth.calls))

    def test_in_shadow_mode_novas_choice_stands(self) -> None:
        self.set(shadow=True, on_failure="refuse")
        self.assertEqual(HOSTS, self.schedule(new_spec(), ["c", "a", "b"]))
        self.berth.reply = (200, {"passed": [], "preferred": [], "refusal": "full"})
        self.assertEqual(["b"], self.schedule(new_spec(), ["b"]))
        self.assertEqual(["a", "b"], [call.body["nova_choice"] for call in self.berth.calls])
        self.berth.reply = (503, {})
        self.assertEqual(HOSTS, self.schedule(new_spec(scheduler_hints=HINT)))
        self.look_up.side_effect = RuntimeError("no database")
        self.assertEqual(HOSTS, self.schedule(new_spec()))

    def test_a_bad_configuration_stops_the_start(self) -> None:
        self.set("filter_scheduler", weight_classes=["nova.scheduler.weights.all_weighers"])
        self.assertRaisesRegex(ValueError, "weight_classes", BerthFilter)
        self.set("filter_scheduler", enabled_filters=[options.FILTER, "ComputeFilter"])
        self.assertRaisesRegex(ValueError, "enabled_filters", BerthWeigher)
        self.set(url=None)
        self.assertRaises(cfg.RequiredOptError, BerthFilter)
