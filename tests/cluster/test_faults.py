"""What one node survives. tests/server has killed workers, draining and Ctrl-C."""

import asyncio
import os
from contextlib import closing
from itertools import groupby

from tests.support import sipp as s
from tests.support.audio_call import audio, pitch
from tests.support.served import Served, until, write_app
from tests.support.web import Api, edition
from vxml_engine.records.database import Database
from vxml_engine.records.live import live
from vxml_engine.sip.caller import Caller
from vxml_engine.speech.pcm import FRAME_SECONDS, to_frames

TONE = """<form><field name="key" type="digits?length=1"><audio src="tone.wav"/>
  <filled><exit namelist="key"/></filled></field></form>"""


def longest_gap(caller):
    frames = [pitch(frame) == 400 for frame in to_frames(bytes(caller.heard))]
    runs = [(sounded, len(list(run))) for sounded, run in groupby(frames[frames.index(True) :])]
    return max([0, *(length for sounded, length in runs if not sounded)]) * FRAME_SECONDS


def worker_of(server, caller):
    port = caller.session.media.parameters.remote[1]
    (found,) = (
        worker
        for worker in server.workers("media")
        if port in [each.laddr.port for each in worker.net_connections("udp")]
    )
    return found


async def test_a_full_node_says_when_to_retry_and_a_stuck_worker_ends_only_its_own_calls(tmp_path):
    write_app(tmp_path, "tone", TONE)
    (tmp_path / "tone" / "tone.wav").write_bytes(audio(120, 400).data)
    environment = os.environ | {"VXML_MAX_CALLS": "2"}
    with Served(tmp_path, tmp_path / "tone", "--workers", "2", env=environment) as server:
        async with Caller(server.uri("tone")) as unlucky, Caller(server.uri("tone")) as other:
            await until(lambda: unlucky.last_sound and other.last_sound)
            full = s.refused(503).replace(s.expect(503), s.expect(503, "Retry-After: [0-9]+"))
            await asyncio.to_thread(s.phone, tmp_path, server, "tone", full, "-r", 100, calls=50)

            (stuck := worker_of(server, unlucky)).suspend()
            assert stuck != worker_of(server, other)
            assert await unlucky.until_hang_up(40)
            assert longest_gap(other) < 1 < 4 < longest_gap(unlucky)  # A crowded machine makes short ones.
            await other.press("7")
            assert await other.until_hang_up()
        assert (await server.record(unlucky.server_call_id))["reason"] == "worker_lost"
        assert (await server.record(other.server_call_id))["reason"] == "exit"
        assert not stuck.is_running()
        await until(lambda: len(server.workers("media")) == 2)

        for worker in (held := server.workers("media")):
            worker.suspend()
        s.phone(tmp_path, server, "tone", s.cancelled())  # Before it even has a port, and it still counts.
        for worker in held:
            worker.resume()
        await until(lambda: "cancelled" in [record["reason"] for record in server.records()])


async def test_after_kill_9_a_restart_finds_deployments_and_records_whole(tmp_path):
    environment = os.environ | {"VXML_WORKERS": "1", "VXML_RECORDS__NODE_TIMEOUT": "2"}
    with Served(tmp_path, env=environment) as server:
        async with Api(server.http) as api:
            await api.deploy("shop", edition("first"))
            ids = [(await api.chat("shop", "/dtmf 1"))[0]["id"] for _ in range(20)]
            finished = [await api.finished(each) for each in ids]
            async with api.socket("/api/apps/shop/chat") as cut_off:
                await cut_off.until("listen")
                with closing(Database(None, server.data)) as database:
                    await until(lambda: live(database)[1])
                server.process.kill()
                server.process.wait()
    with Served(tmp_path, env=environment) as server:
        async with Api(server.http) as api:
            assert [await api.get(f"/api/calls/{each}") for each in ids] == finished
            assert all(record["events"] for record in finished)
            assert (await api.finished(cut_off.call_id))["reason"] == "node_lost"
            assert len(server.records()) == len(ids) + 1
            assert await api.edition_of("shop") == "first"
