"""Real calls to a real server."""

import asyncio
import contextlib
import os
import random
import signal
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support.audio_call import audio, pitch
from tests.support.capture import write_capture
from tests.support.needs import VXML, absent, program, shared
from tests.support.served import Served, until, write_app
from tests.support.sipp import own_ports
from vxml_engine.interpreter.prompts import Audio
from vxml_engine.media import files
from vxml_engine.media.tones import tone
from vxml_engine.sip.caller import Caller
from vxml_engine.speech.pcm import to_frames

TARGET = "session.connection.protocol.sip.headers['x-target']"
APPS = {
    "pin": """<property name="timeout" value="60s"/><form><field name="pin" type="digits?length=8">
        <prompt>Your number?</prompt>
        <filled><log>Got <value expr="pin"/></log><value expr="pin.length"/><exit namelist="pin"/></filled>
        </field></form>""",
    "word": """<property name="timeout" value="60s"/><form><field name="word">Yes?
        <grammar type="application/x-gsl">[airline hotel]</grammar>
        <catch event="error.noresource">Again?</catch><filled><exit namelist="word"/></filled>
        </field></form>""",
    "message": """<form><record name="message" beep="true"><audio src="greeting.wav"/></record>
        <block><audio expr="message"/><audio src="greeting.wav"/></block></form>""",
    "broken": "<form>\n<block></form>",
    "agent": f"""<form><transfer name="t" type="bridge" destexpr="{TARGET}">
        <filled><exit namelist="t"/></filled></transfer></form>""",
    "zip": f"""<var name="silences" expr="0"/><form>
        <field name="pin" type="digits"><prompt timeout="20s">Your PIN?</prompt></field>
        <field name="zip" type="digits?length=5"><prompt timeout="1s">ZIP?</prompt><noinput>
          <assign name="silences" expr="silences + 1"/><prompt timeout="20s">Say it.</prompt>
        </noinput></field>
        <block><submit expr="{TARGET}" namelist="pin zip silences"/></block></form>""",
}


def serve(folder, *arguments, **environment):
    for name, body in APPS.items():
        write_app(folder / "apps", name, body)
    (folder / "apps" / "message" / "greeting.wav").write_bytes(audio(0.5, 400).data)
    return Served(folder, folder / "apps", "--workers", "1", *arguments, env=os.environ | environment)


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    options = ["--log-level", "debug", "--allow-host", "127.0.0.1", "--allow-transfer", "sip:pin@127.0.0.1:*"]
    with serve(tmp_path_factory.mktemp("served"), *options, VXML_SPEECH__WORKERS="1") as server:
        yield server


@pytest.fixture
async def server(shared_server):
    await until(lambda: shared_server.health() == (200, {"status": "ok", "calls": 0}))
    return shared_server


async def test_sipp_keys_a_pin_stays_silent_and_speaks_a_zip_code(server, tmp_path):
    sipp, clip, submitted = program("sipp"), shared("speech", "zip", "cen6-ffmm-b.wav"), []
    if os.geteuid():
        absent("SIPp needs root to play captures")

    async def submit(request):
        submitted.append(dict(request.query))
        return web.Response(text='<vxml version="2.1"><form><block><exit/></block></form></vxml>')

    write_capture(tmp_path / "zip.pcap", files.decode(Audio("zip.wav", clip.read_bytes())))
    (application := web.Application()).router.add_get("/", submit)
    async with TestServer(application) as site:
        options = f"-s zip -m 1 -nostdin -timeout 60 -key submit {site.make_url('/')} {server.sip}".split()
        scenario = Path(__file__).with_name("pin_and_zip.xml")
        phone = await asyncio.create_subprocess_exec(
            sipp, "-sf", scenario, *own_ports(), *options, cwd=tmp_path
        )
        assert await phone.wait() == 0
    assert submitted == [{"pin": "1234", "zip": "15217", "silences": "1"}]


async def test_a_keyed_number_reaches_the_app_and_no_log_or_record(server):
    assert f"sip:pin@{server.sip}" in server.banner
    assert "synthesis by" in server.banner
    async with Caller(server.uri("pin"), srtp=True, codecs=["G722"]) as caller:
        assert await caller.listen(quiet=0.2)
        await caller.press("73915528")
        assert await caller.until_hang_up()
    assert caller.exit_values["pin"] == '"73915528"'
    assert (await server.record(caller.server_call_id))["reason"] == "exit"
    lines = [line for line in server.log() if line.get("call") == caller.server_call_id]
    assert {"heard", "logged", "call ended"} <= {line["message"] for line in lines}
    for path in [server.log_file, *server.data.glob("records.db*")]:
        assert b"73915528" not in path.read_bytes()


async def test_a_file_plays_and_a_message_is_recorded_and_played_back(server):
    async with Caller(server.uri("message")) as caller:
        await caller.listen()
        await caller.play(tone(1, 600))
        await caller.press("#")
        assert await caller.until_hang_up()
    heard = Counter(map(pitch, to_frames(bytes(caller.heard))))
    assert [heard[400], heard[1000], heard[600]] == pytest.approx([50, 12, 50], abs=8)


async def test_a_bridge_carries_sound_and_keys_to_another_call(server):
    async with Caller(server.uri("agent"), headers=[("X-Target", server.uri("pin"))]) as caller:
        assert await caller.listen(quiet=0.2)
        await caller.press("12345678")
        assert await caller.until_hang_up()
    assert caller.exit_values["t"] == '"far_end_disconnect"'


async def test_a_broken_document_gets_an_apology_and_its_place_is_logged(server):
    async with Caller(server.uri("broken")) as caller:
        assert len((await caller.listen()).pcm) > 16000
        assert await caller.until_hang_up()
    record = await server.record(caller.server_call_id)
    assert (record["reason"], record["error"]) == ("error", "error.badfetch")
    (error,) = [
        line for line in server.log() if line.get("call") == record["id"] and line["level"] == "error"
    ]
    assert "index.vxml:3" in error["cause"]


async def test_hang_ups_at_any_moment_and_a_failing_site_leave_one_record_each_and_no_socket(server):
    chance, fetched = random.Random(1), []

    async def page(request):
        fetched.append(request)
        await asyncio.sleep(chance.choice([0, 0, 0.3, 1]))
        body = f'<vxml version="2.1">{APPS["pin"]}</vxml>'
        return web.Response(text=body, status=chance.choice([200, 200, 200, 500]))

    async def call(uri):
        with contextlib.suppress(OSError):
            async with Caller(uri) as caller:
                await caller.press("1" * chance.randrange(10))

    (media,) = server.workers("media")
    before = {record["id"] for record in server.records()}
    (application := web.Application()).router.add_get("/", page)
    async with TestServer(application) as site:
        await asyncio.gather(
            *(call(f"{server.uri('dialog')};voicexml={site.make_url('/')}") for _ in range(25))
        )
        await until(lambda: server.health()[1]["calls"] == 0)
    assert len(fetched) == 25
    await until(lambda: len({record["id"] for record in server.records()} - before) == len(fetched))
    await until(lambda: not media.net_connections("udp"))


@pytest.mark.parametrize("kind", ["dialog", "media"])
async def test_a_killed_worker_s_calls_get_an_apology_a_bye_and_a_record(server, kind):
    async with Caller(server.uri("pin"), srtp=True) as caller:
        await caller.listen(quiet=0.4)
        server.workers(kind)[0].kill()
        assert len((await caller.listen(20)).pcm) > 16000
        assert await caller.until_hang_up()
    assert (await server.record(caller.server_call_id))["reason"] == "worker_lost"


async def test_a_call_outlives_its_speech_workers(server):
    async with Caller(server.uri("word")) as caller:
        await caller.listen(quiet=0.2)
        for worker in server.workers("recognition") + server.workers("synthesis"):
            worker.kill()
        for _ in range(3):
            await caller.say("airline")
            if await caller.until_hang_up(5):
                break
    assert caller.exit_values["word"] == '"airline"'


async def test_limits_on_calls_and_draining(tmp_path):
    with serve(tmp_path, VXML_MAX_CALLS="1", VXML_MAX_CALL_SECONDS="4") as server:
        async with Caller(server.uri("pin")) as first:
            with pytest.raises(OSError, match="503"):
                await Caller(server.uri("pin")).__aenter__()
            assert await first.until_hang_up()
        await server.record(first.server_call_id)
        async with Caller(server.uri("pin")) as second:
            server.process.terminate()
            await until(lambda: server.health() == (503, {"status": "draining", "calls": 1}))
            assert not await second.until_hang_up(0.3)
        assert await asyncio.to_thread(server.process.wait, 30) == 0
        assert [record["reason"] for record in server.records()] == ["hangup", "max_duration"]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
async def test_vanished_media_and_ctrl_c_end_calls_and_leave_no_process(tmp_path):
    with serve(tmp_path, VXML_MEDIA__TIMEOUT="2") as server:
        async with Caller(server.uri("pin")) as vanishing, Caller(server.uri("pin")) as staying:
            vanishing._stream.configure(None)
            assert await vanishing.until_hang_up()
            workers = server.workers()
            server.process.send_signal(signal.SIGINT)
            assert await staying.until_hang_up()
        assert await asyncio.to_thread(server.process.wait, 30) == 0
        assert not any(worker.is_running() for worker in workers)
        assert {record["reason"] for record in server.records()} == {"rtp_timeout", "shutdown"}


@pytest.mark.parametrize(
    ("option", "address", "complaint"),
    [
        ("--http", "127.0.0.1:{}", "127.0.0.1:{}"),
        ("--sip", "127.0.0.1:{}", "127.0.0.1:{}"),
        ("--http", "0.0.0.0:0", "admin_token"),
        ("--sip", "0.0.0.0:0", "sip.peers"),
    ],
)
def test_it_refuses_a_taken_port_or_an_open_door(tmp_path, option, address, complaint):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        places = [
            "--sip",
            "127.0.0.1:0",
            "--http",
            "127.0.0.1:0",
            "--data",
            tmp_path,
            option,
            address.format(port),
        ]
        result = subprocess.run([*VXML, "serve", *places], capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert complaint.format(port) in result.stderr
    assert "Traceback" not in result.stderr
