"""docker/compose.cluster.yaml, with real Kamailio and PostgreSQL."""

import asyncio
import signal
import sys
import time
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.support import sipp as s
from tests.support.containers import SECRETS, Container, services
from tests.support.needs import program
from tests.support.postgres import Postgres
from tests.support.sip_live import free_port
from tests.support.web import Api, edition, soon
from vxml_engine.sip.caller import Caller

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the images are for Linux")
NODES = ("node1", "node2")
PORTS = ("SIP_PORT", "NODE1_SIP_PORT", "NODE2_SIP_PORT", "NODE1_HTTP_PORT", "NODE2_HTTP_PORT")


class Cluster:
    def __init__(self, folder, stack):
        program("kamailio")
        self.folder, self._stack, first = folder, stack, free_port(len(PORTS))
        database = Postgres()
        settings = {"ADDRESS": "127.0.0.1", "CALLERS": "127.0.0.1/32", "DATABASE_PORT": database.port}
        settings |= SECRETS | {name: first + place for place, name in enumerate(PORTS)}
        self.services = services("compose.cluster.yaml", settings)
        wanted = self.services["database"]["environment"]
        stack.enter_context(database).guard(wanted["POSTGRES_DB"], wanted["POSTGRES_PASSWORD"])
        self.containers = {
            name: Container.of(folder / name, self.services[name]) for name in (*NODES, "dispatcher")
        }
        for name in NODES:
            self.containers[name].environment |= {"VXML_WORKERS": "1", "VXML_RECORDS__NODE_TIMEOUT": "4"}
        self.start(*NODES)
        stack.enter_context(self.containers["dispatcher"].running())
        self.sip = f"127.0.0.1:{first}"
        self.uri = f"sip:shop@{self.sip}"

    def start(self, *names):
        for node in [self._stack.enter_context(self.containers[name].running()) for name in names]:
            node.wait_until_ready()

    def api(self, name):
        return Api(
            f"http://{self.services[name]['environment']['VXML_HTTP__LISTEN']}", SECRETS["ADMIN_TOKEN"]
        )

    def calls(self, count, rate, **options):
        """Each presses a key, and must be hung up on by the deployed app."""
        steps = s.call() + s.pause(500) + s.keys("1", 2) + s.bye_from_server("first")
        arguments = (self.sip, "-s", "shop", "-r", rate)
        return s.sipp(self.folder, s.named(routed(steps)), *arguments, calls=count, **options)


def routed(steps):
    return steps.replace("\nCall-ID:", "\n[routes]\nCall-ID:")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    async def deploy():
        async with cluster.api("node1") as one, cluster.api("node2") as other:
            await one.deploy("shop", edition("first"))

            async def reached():
                return (await other.get("/api/apps"))["apps"]

            await soon(reached)

    with ExitStack() as stack:
        cluster = Cluster(tmp_path_factory.mktemp("cluster"), stack)
        asyncio.run(deploy())
        yield cluster
        for name in NODES:  # The load's last calls would keep them draining.
            cluster.containers[name].process.send_signal(signal.SIGINT)


async def listed(api, path, enough):
    async def calls():
        return enough(found := (await api.get(path))["calls"]) and found

    return await soon(calls)


async def test_one_deploy_reaches_both_nodes_and_each_shows_all_calls(cluster):
    async with cluster.api("node1") as one, cluster.api("node2") as other:
        async with Caller(cluster.uri) as first, Caller(cluster.uri) as second:
            ids = {first.server_call_id, second.server_call_id}
            for api in (one, other):
                live = await listed(api, "/api/calls/live", lambda calls: len(calls) == 2)
                assert ({call["id"] for call in live}, {call["node"] for call in live}) == (ids, set(NODES))
            await first.press("1")
            assert await first.until_hang_up()
        assert "first" in "".join(first.exit_values.values())
        for api in (one, other):
            records = [await api.finished(each.server_call_id) for each in (first, second)]
            assert [record["reason"] for record in records] == ["exit", "hangup"]


def test_the_dispatcher_serves_only_its_callers_and_relays_only_to_nodes(cluster):
    with s.sipp(cluster.folder, s.refused(403), cluster.sip, "-s", "shop", host="127.0.0.2"):
        pass
    astray = s.request("BYE", 2).replace("[next_url]", "sip:other@[local_ip]:[local_port]")
    steps = routed(s.call() + astray + s.expect(403) + s.hang_up(3))
    with s.sipp(cluster.folder, steps, cluster.sip, "-s", "shop"):
        pass


async def test_a_node_is_killed_under_load_and_every_new_call_after_two_seconds_succeeds(cluster):
    async with cluster.api("node2") as survivor:
        with cluster.calls(2000, 15, check=False) as load:
            await listed(survivor, "/api/calls/live", lambda calls: len({c["node"] for c in calls}) == 2)
            cluster.containers["node1"].process.kill()
            await asyncio.sleep(2)
            with cluster.calls(60, 15):
                pass
            load.kill()
        lost = await listed(survivor, "/api/calls?reason=node_lost", bool)
        assert {call["node"] for call in lost} == {"node1"}

        cluster.start("node1")
        restarted, places = time.time(), Counter()
        while len(places) < 2:
            assert time.time() < restarted + 30, "the restarted node got no call"
            async with Caller(cluster.uri) as caller:
                pass
            places[(await survivor.finished(caller.server_call_id))["node"]] += 1


async def test_a_draining_node_keeps_its_call_and_new_ones_go_to_the_other(cluster):
    async with cluster.api("node2") as api, Caller(cluster.uri) as first, Caller(cluster.uri) as second:
        ids = {first.server_call_id, second.server_call_id}
        live = await listed(api, "/api/calls/live", lambda calls: ids <= {call["id"] for call in calls})
        assert {call["node"] for call in live if call["id"] in ids} == set(NODES)
        (draining := cluster.containers["node1"].process).terminate()
        with cluster.calls(20, 20):
            pass
        for caller in (first, second):
            await caller.press("1")
            assert await caller.until_hang_up()
            assert caller.exit_values["__reason"] == "exit"
    assert draining.wait(30) == 0
