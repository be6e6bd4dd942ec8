import rig

import http.server
import json
import logging
import threading
import unittest
from unittest import mock

from cinder import exception
from oslo_config import cfg
from rig import CONF

from berth_cinder.driver import Scheduler

logging.disable()

A, B, C = (f"{host}@lvm#pool" for host in "abc")
BLANK = "7c9e6679-7425-40de-944b-e07fc1f90ae7-blank-vol"
HINT = {"scheduler_hints": {"local_to_instance": "server"}}


class Answering(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append({**asked, "token": self.headers["X-Auth-Token"]})
        status, body = self.server.answer()
        self.send_response(status)
        self.send_header("Location", self.path)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


class CinderShimTest(unittest.TestCase):
    def setUp(self):
        self.berth = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Answering)
        self.berth.asked, self.berth.handle_error = [], lambda *_: None
        self.answer(pool=C)
        threading.Thread(target=self.berth.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(self.berth.server_close)
        self.addCleanup(self.berth.shutdown)
        self.configure(url=f"http://127.0.0.1:{self.berth.server_port}", token="t", timeout=60)
        self.pools = [rig.pool("a", 500), rig.pool("b", 900), rig.pool("c", 100)]

    def answer(self, status=200, **body):
        self.berth.answer = lambda: (status, body)

    def configure(self, group="berth", **values):
        for name, value in values.items():
            CONF.set_override(name, value, group)
            self.addCleanup(CONF.clear_override, name, group)

    @property
    def cinder(self):
        return rig.scheduler(Scheduler, self.pools)

    def create(self, properties=None, **spec):
        spec = rig.spec(None, **spec)
        chosen = self.cinder._schedule(rig.member(), spec, dict(properties or {}))
        return chosen and chosen.obj.backend_id

    def asked(self, *keys):
        return [self.berth.asked[-1].get(key) for key in keys]

    def test_berth_sees_cinders_ranking_and_has_the_last_word(self):
        self.configure(None, capacity_weight_multiplier=1e9)
        self.assertEqual(C, self.create(HINT, image_id="image", volume={"display_name": BLANK}))
        self.assertEqual(1, len(self.berth.asked))
        self.assertEqual([[B, A, C], "t", 10], self.asked("pools", "token", "size_gb"))
        self.assertEqual(
            ["project", "image", BLANK, "192.0.2.1"],
            self.asked("project_id", "source_id", "name", "remote_address"),
        )
        self.assertEqual(["server", False], self.asked("local_to_instance", "admin"))

    def test_a_tenants_text_is_not_passed_on(self):
        for forwarded, want in [("192.0.2.7, 10.0.0.1", "192.0.2.7"), ("x" * 2000, None)]:
            user = rig.member()
            user.remote_address = forwarded
            self.cinder._schedule(user, rig.spec(None, volume={"display_name": "\ud800"}), {})
            self.assertEqual([want, None], self.asked("remote_address", "name"))

    def test_listing_a_types_pools_and_placing_a_group_are_left_to_cinder(self):
        cinder, kind = self.cinder, {"extra_specs": {}}
        pools = {pool.backend_id: pool for pool in self.pools}
        cinder.host_manager.enabled_filters = cinder.host_manager.enabled_filters[-1:]
        listed = cinder.host_manager._filter_pools_by_volume_type(rig.member(), kind, pools)
        self.assertEqual(pools, listed)
        group = {"volume_properties": {"size": 1}, "group_type": kind, "group_id": "g"}
        ranked = cinder._get_weighted_candidates_by_group_type(rig.member(), group)
        self.assertEqual([B, A, C], [weighed.obj.backend_id for weighed in ranked])
        self.assertEqual([], self.berth.asked)

    def test_a_clone_is_offered_only_its_sources_pool(self):
        for backend in (C, "c@lvm"):
            self.assertEqual(C, self.create(resource_backend=backend))
            self.assertEqual([[C], backend], self.asked("pools", "backend"))

    def test_a_second_attempt_names_the_first(self):
        self.create({"retry": {"num_attempts": 1, "backends": [B]}})
        self.assertEqual([[B]], self.asked("tried"))

    def test_an_extension_asks_for_the_growth(self):
        spec = rig.spec("extend_volume", host=C)
        self.cinder.backend_passes_filters(rig.member(), C, spec, {"new_size": 25})
        self.assertEqual(["extend", 15, [C]], self.asked("operation", "size_gb", "pools"))

    def test_a_migration_asks_for_its_target(self):
        self.cinder.backend_passes_filters(
            rig.member(), C, rig.spec("migrate_volume", host=A), None
        )
        self.assertEqual(["migrate", 10, [C]], self.asked("operation", "size_gb", "pools"))

    def test_a_retype_asks_only_if_the_volume_moves(self):
        def retype(host, policy):
            volume = {"attach_status": "attached"}
            spec = rig.spec("retype_volume", host=host, migration_policy=policy, volume=volume)
            return self.cinder.find_retype_backend(rig.member(), spec, {}, policy).backend_id

        self.assertEqual(A, retype(A, "on-demand"))
        self.assertRaises(exception.NoValidBackend, retype, "a@ssd#pool", "never")
        self.assertEqual([], self.berth.asked)
        self.assertEqual(C, retype("a@ssd#pool", "on-demand"))
        self.assertEqual(["retype", "a@ssd#pool"], self.asked("operation", "attached_from"))

    def test_a_snapshot_is_left_to_cinder(self):
        spec = rig.spec("create_snapshot")
        self.assertEqual(
            A, self.cinder.backend_passes_filters(rig.member(), A, spec, {}).backend_id
        )
        self.assertEqual([], self.berth.asked)

    def test_a_refusal_gives_berths_reason_even_if_cinder_has_no_pool_left(self):
        self.answer(refusal="100% full")
        for size, offered in [(10, [B, A, C]), (901, [])]:
            self.assertRaisesRegex(exception.NoValidBackend, "100% full", self.create, size=size)
            self.assertEqual([offered], self.asked("pools"))

    def test_every_failure_falls_back_or_refuses(self):
        failures = [(503, {}), (400, {}), (401, {}), (307, {}), (200, {}), (200, {"pool": "other"})]
        for status, body in failures:
            with self.subTest(status=status, body=body):
                self.answer(status, **body)
                self.configure(on_failure="fallback")
                self.assertEqual(B, self.create())
                self.assertRaises(exception.NoValidBackend, self.create, HINT)
                self.configure(on_failure="refuse")
                self.assertRaises(exception.NoValidBackend, self.create)

    def test_a_berth_that_hangs_is_given_up(self):
        ended = threading.Event()
        self.addCleanup(ended.set)
        self.berth.answer = lambda: ended.wait() and (200, {"pool": C})
        self.configure(timeout=0.05)
        self.assertEqual(B, self.create())

    def test_a_fallback_counts_what_was_taken_during_the_call(self):
        def fill(*pools):
            for pool in pools:
                pool.consume_from_volume({"size": pool.free_capacity_gb})
            return 503, {}

        self.berth.answer = lambda: fill(self.pools[1])
        self.assertEqual(A, self.create())
        self.berth.answer = lambda: fill(*self.pools)
        self.assertRaises(exception.NoValidBackend, self.create)

    def test_in_shadow_mode_cinders_choice_stands(self):
        self.configure(shadow=True, on_failure="refuse")
        for status, body in [(200, {"pool": C}), (200, {"refusal": "full"}), (503, {})]:
            self.answer(status, **body)
            self.assertEqual(B, self.create(HINT))
            self.assertEqual([True], self.asked("shadow"))
            self.assertIsNone(self.create(size=901))

    def test_the_list_of_pools_shows_the_mode(self):
        cinder, listed = self.cinder, [{"name": A, "capabilities": {"total_capacity_gb": 1}}]
        cinder.host_manager.get_pools = mock.Mock(return_value=listed)
        for shadow, mode in [(False, "serve"), (True, "shadow")]:
            self.configure(shadow=shadow)
            (pool,) = cinder.get_pools(None, {})
            self.assertEqual(
                {"total_capacity_gb": 1, "berth_scheduler": mode}, pool["capabilities"]
            )

    def test_a_bad_configuration_stops_the_start(self):
        stochastic = "cinder.scheduler.weights.stochastic.StochasticHostWeightHandler"
        for name, value in [
            ("scheduler_weight_handler", stochastic),
            ("scheduler_default_weighers", ["BerthWeigher", "CapacityWeigher"]),
            ("scheduler_default_filters", ["CapacityFilter"]),
        ]:
            self.configure(None, **{name: value})
            self.assertRaisesRegex(ValueError, name, rig.scheduler, Scheduler, [])
        self.configure(url=None)
        self.assertRaises(cfg.RequiredOptError, rig.scheduler, Scheduler, [])
