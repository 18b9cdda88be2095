"""SIPp, baresip and `vxml call` against one running server."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
import trustme

from tests.support import sipp as s
from tests.support.baresip import baresip
from tests.support.needs import VXML, absent
from tests.support.served import Served, write_app
from tests.support.sip_live import document, eventually, free_port, logged, web_server
from vxml_engine.sip.caller import Caller

PIN = """<form><field name="pin" type="digits"><prompt timeout="30s">Your PIN, please.</prompt>
  <filled><exit namelist="pin"/></filled></field></form>"""
APPS = {
    "pin": PIN,
    "codec": """<form><field type="digits?length=1"><prompt timeout="30s">Well?</prompt>
      <filled><exit expr="session.connection.protocol.sip.media[0].format[0].name"/></filled>
      </field></form>""",
    "spoken": """<form><field name="trip"><prompt timeout="30s">Which?</prompt>
      <grammar type="application/x-gsl">[airline hotel "rental car"]</grammar>
      <filled>Thanks.<exit namelist="trip"/></filled></field></form>""",
    "memo": """<form><record name="memo" beep="true" finalsilence="20s"><property name="timeout" value="30s"/>
      </record><block><audio expr="memo"/></block></form>""",
    **{
        kind: f"""<var name="given" expr="session.connection.protocol.sip.requesturi"/><form>
          <transfer name="result" type="{kind.partition("-")[0]}" aai="acct=42" {options}
                    destexpr="'sip:' + (given.user || 'agent') + '@127.0.0.1:' + given.port">
            <grammar mode="dtmf" root="r"><rule id="r">9</rule></grammar>
            <filled><exit namelist="result"/></filled>
            <error><exit expr="_event"/></error>
          </transfer></form>"""
        for kind, options in {
            "blind": "",
            "bridge": "",
            "consultation": "",
            "bridge-impatient": 'connecttimeout="1s"',
            "bridge-brief": 'maxtime="1s"',
        }.items()
    },
}
PAGES = {
    "/slow.vxml": lambda: time.sleep(3) or document(PIN),
    "/who.vxml": document("""<form><block><var name="c" expr="session.connection"/>
      <exit expr="[c.remote.uri.split('@')[0].slice(5), c.aai.x, c.redirect[0].reason.slice(5),
                   c.protocol.sip.headers['x-queue']].join('_')"/></block></form>"""),
}
GOT_PIN = s.bye_from_server("pin=%221124%22&__reason=exit")


@pytest.fixture(scope="module")
def web():
    with web_server(PAGES) as web:
        yield web


@pytest.fixture(scope="module")
def server(tmp_path_factory, web):
    folder = tmp_path_factory.mktemp("server")
    for name, body in APPS.items():
        write_app(folder / "apps", name, body)
    authority, tls_port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "vxml.toml").write_text(
        f"""[sip]
        forward_headers = ["X-Account"]
        routes = {{"500" = "retired"}}
        tls = {{listen = "127.0.0.1:{tls_port}", certificate = "server.pem"}}"""
    )
    options = ["--config", "vxml.toml", "--allow-transfer", "sip:*@127.0.0.1:*", "--sip-trace"]
    with Served(folder, "apps", *options, "--allow-host", web.url, cwd=folder) as server:
        server.ca_file, server.tls = str(folder / "ca.pem"), f"127.0.0.1:{tls_port}"
        yield server
    assert not [entry for entry in server.log() if "traceback" in entry]


@pytest.mark.parametrize("transport", ["u1", "t1"])
def test_keys_by_info_and_exit_values_in_the_bye_stay_out_of_the_trace(server, tmp_path, transport):
    s.phone(tmp_path, server, "pin", [s.call(), s.keys("1124#", 2), GOT_PIN], "-t", transport)
    trace = "\n".join(entry["message"] for entry in logged(server, logger="vxml.sip.trace"))
    assert "INFO sip:" in trace
    assert not re.search("Signal|pin=", trace)


def test_a_pbx_that_offers_late_holds_resumes_and_moves(server, tmp_path):
    route = "Record-Route: <sip:[local_ip]:[local_port];lr;x=1>"
    timer = ["Supported: timer", "Session-Expires: 90"]
    steps = [
        s.request("OPTIONS", 1, uri=s.HERE) + s.expect(200, "Allow: INVITE"),
        s.call(
            route, *timer, body="", cseq=2, answer=["lr;x=1", "90;refresher=uac", "AVP 0 8 9"], ack=s.audio()
        ),
        s.call(body=s.audio("0 96", "a=sendonly"), uri=None, cseq=3, answer=["a=recvonly"]),
        s.call(
            body=s.audio("8 96", "a=ptime:30"), uri=None, cseq=4, answer=["AVP 8 96", "ptime:30", "sendrecv"]
        ),
        s.request("UPDATE", 5, *timer, body=s.audio("9 96")) + s.expect(200, "G722"),
        s.keys("1124#", 6),
        s.bye_from_server("Route: <sip:[^>]*;lr;x=1>", "1124"),
    ]
    s.phone(tmp_path, server, "pin", steps)


@pytest.mark.parametrize(
    ("app", "steps"),
    [
        ("nobody", s.refused(404)),
        ("pin", s.refused(420, "Require: 100rel")),
        ("pin", s.refused(488, body=s.audio("18"))),
    ],
    ids=["404", "420", "488"],
)
def test_refusals(server, tmp_path, app, steps):
    s.phone(tmp_path, server, app, steps)


async def test_a_route_to_an_app_that_is_not_served_gets_an_apology_and_a_record(server):
    async with Caller(server.uri("500")) as caller:
        assert await caller.listen(30)
        assert await caller.until_hang_up(30)
    record = await server.record(caller.server_call_id)
    assert (record["app"], record["reason"], record["error"]) == ("retired", "error", "error.badfetch")


@pytest.mark.parametrize(
    "steps",
    [s.call(body="", ack=s.audio("8 96")), s.call() + s.call(body=s.audio("8 96"), uri=None, cseq=2)],
    ids=["late offer", "re-INVITE"],
)
def test_the_app_sees_the_media_as_last_agreed(server, tmp_path, steps):
    s.phone(tmp_path, server, "codec", [steps, s.keys("1", 3), s.bye_from_server("audio%2FPCMA")])


def test_cancel(server, web, tmp_path):
    invite = {"uri": f"{s.HERE};voicexml={web.url}/slow.vxml", "branch": "z9hG4bK-cancelled"}
    steps = [
        s.request("INVITE", 1, body=s.audio(), **invite) + s.expect(100),
        s.request("CANCEL", 1, **invite) + s.expect(180, optional=True) + s.expect(200) + s.expect(487),
        s.request("ACK", 1, **invite),
    ]
    s.phone(tmp_path, server, "dialog", steps)


def test_rfc_5552(server, web, tmp_path):
    uri = f"{s.HERE};voicexml={web.url}/who.vxml;method=post;postbody=a%3d1;aai=%7b%22x%22:7%7d"
    invite = s.call("Diversion: <tel:+1>;reason=user-busy", "X-Queue: gold", uri=uri)
    s.phone(tmp_path, server, "dialog", [invite, s.bye_from_server("__exit=%2215550100_7_busy_gold%22")])
    assert web.next_request("/who.vxml") == {"a": "1"}
    s.phone(tmp_path, server, "dialog", s.refused(500, uri=f"{s.HERE};voicexml={web.url}/none.vxml"))


def test_keys_from_recorded_rfc_4733_packets(server, tmp_path):
    captures = Path("/usr/share/sip-tester")
    if not captures.is_dir() or os.geteuid():
        absent("SIPp plays its captures only as root")
    play = '<nop><action><exec play_pcap_audio="{}/dtmf_2833_{}.pcap"/></action></nop>' + s.pause(400)
    presses = [play.format(captures, key) for key in [*"1124", "pound"]]
    presses[-1] = presses[-1].removesuffix(s.pause(400))
    offer = s.audio().replace("96", "101")
    s.phone(tmp_path, server, "pin", [s.call(body=offer), *presses, GOT_PIN])


def test_keys_as_tones_where_events_were_not_agreed(server, tmp_path):
    tones = {"1": (697, 1209), "2": (697, 1336), "4": (770, 1209), "#": (941, 1477)}
    times = np.arange(960) / 8000
    sound = [[sum(0.2 * np.sin(2 * np.pi * hz * times) for hz in tones[key]), 0 * times] for key in "1124#"]
    soundfile.write(tmp_path / "tones.ul", np.ravel(sound), 8000, "ULAW", format="RAW")
    play = '<nop><action><exec rtp_stream="tones.ul,1,0"/></action></nop>'
    s.phone(tmp_path, server, "pin", [s.call(body=s.audio("0")), s.pause(300), play, GOT_PIN])


@pytest.mark.parametrize(
    ("account", "transport"),
    [
        (";audio_codecs=pcma;ptime=40", "tcp"),
        (";audio_codecs=g722/16000/1", "udp"),
        (";mediaenc=srtp-mand", "tls"),
    ],
)
def test_a_softphone_records_and_hears_itself(server, tmp_path, account, transport):
    with baresip(tmp_path, account, f"sip_cafile {server.ca_file}\n") as phone:
        phone.dial(f"sip:memo@{server.tls if transport == 'tls' else server.sip};transport={transport}")
        phone.speak(hum(seconds=30))
        time.sleep(1.8)
        phone.press("#")
        phone.wait_for("CALL_CLOSED")
    assert phone.seconds_heard() > 0.6, "more than the beep"


def hum(seconds):
    times = np.arange(8000 * seconds) / 8000
    voice = sum(np.sin(2 * np.pi * 130 * n * times) / n for n in range(1, 20)) * (1.2 + np.sin(25 * times))
    return (3000 * voice).astype(np.int16)


def test_a_softphone_holds_and_resumes(server, tmp_path):
    with baresip(tmp_path) as phone:
        call_id = phone.dial(server.uri("pin"))["id"]

        def traced(text):
            return lambda: [each for each in server.log() if re.search(f"(?s){text}", each["message"])]

        phone.command("hold")
        eventually(traced(f"^to .*{call_id}.*a=recvonly"))
        time.sleep(0.2)
        phone.command("resume")
        eventually(traced(f"^to .*{call_id}.*o=- \\d+ 3 .*a=sendrecv"))
        phone.press("1#")
        phone.wait_for("CALL_CLOSED")


def test_a_softphone_follows_a_blind_transfer(server, tmp_path):
    port = free_port()
    agent = [s.expect("INVITE", "sip:agent@[^ ]*;aai=acct"), ANSWER, s.expect("ACK"), s.bye_from_server()]
    with s.sipp(tmp_path, agent, port=port), baresip(tmp_path) as phone:
        phone.dial(f"{server.uri('blind')};port={port}")
        phone.wait_for("TRANSFER")
        logged(server, message="call ended", app="blind", reason="transfer")


ANSWER = s.response(200, body=s.audio(), tag=True, retransmit=True)
INVITED = s.expect("INVITE", "aai=acct%3D42", "X-Account: 7", "User-to-User: 616363743d3432")
CONNECTED = INVITED + ANSWER + s.expect("ACK")
CANCELLED = (
    s.expect("CANCEL") + s.response(200) + s.response(487, "CSeq: 1 INVITE", tag=True) + s.expect("ACK")
)


@pytest.mark.parametrize(
    ("app", "agent", "result"),
    [
        ("bridge", INVITED + s.response(486, tag=True) + s.expect("ACK"), "busy"),
        ("bridge", INVITED + s.response(404, tag=True) + s.expect("ACK"), "error.connection.baddestination"),
        ("bridge-impatient", INVITED + s.response(180, tag=True) + CANCELLED, "noanswer"),
        ("bridge-brief", CONNECTED + s.bye_from_server(), "maxtime_disconnect"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_bridge_outcomes(server, tmp_path, app, agent, result):
    port = free_port()
    with s.sipp(tmp_path, agent, port=port):
        steps = [s.call("X-Account: 7", uri=f"{s.HERE};port={port}"), s.bye_from_server(f"=%22{result}%22")]
        s.phone(tmp_path, server, app, steps)


async def test_a_bridge_relays_sound_both_ways_until_the_hotword(server, tmp_path):
    port = free_port()
    sound = hum(seconds=1).tobytes()
    with s.sipp(tmp_path, CONNECTED + s.bye_from_server(), "-rtp_echo", port=port):
        async with Caller(f"{server.uri('bridge')};port={port}", headers=[("X-Account", "7")]) as caller:
            while not caller.last_sound:
                await caller.play(sound)
                assert not caller.ended
            await caller.press("9")
            assert await caller.until_hang_up(30)
    assert caller.exit_values["result"] == '"near_end_disconnect"'


async def test_a_bridge_ends_when_the_far_end_hangs_up(server):
    async with Caller(f"{server.uri('bridge')};user=pin;port={server.sip.partition(':')[2]}") as caller:
        assert await caller.listen(30, quiet=0.2), "the far end's prompt"
        await caller.press("12#")
        assert await caller.until_hang_up(30)
    assert caller.exit_values["result"] == '"far_end_disconnect"'


def test_consultation(server, tmp_path):
    port = free_port()
    steps = [
        s.call("X-Account: 7", uri=f"{s.HERE};port={port}"),
        s.expect("REFER", "Refer-To: <sip:agent@.*Replaces=.*to-tag%3Dagent") + s.response(202),
        s.request("NOTIFY", 2, "Event: refer", body="SIP/2.0 200 OK", kind="message/sipfrag") + s.expect(200),
        s.bye_from_server(),
    ]
    with s.sipp(tmp_path, CONNECTED + s.bye_from_server(), port=port):
        s.phone(tmp_path, server, "consultation", steps)
    logged(server, message="call ended", app="consultation", reason="transfer")


def vxml_call(*arguments):
    return subprocess.run([*VXML, "call", *map(str, arguments)], capture_output=True, text=True, timeout=120)


def test_vxml_call_speaks_and_saves_what_it_heard(server, tmp_path):
    secure = ["--srtp", "--ca-file", server.ca_file, "--timeout", "30"]
    done = vxml_call(
        f"sips:spoken@{server.tls}", *secure, "--say", "rental car", "--save", tmp_path / "a.wav", "--json"
    )
    assert done.returncode == 0, done.stderr
    events = list(map(json.loads, done.stdout.splitlines()))
    assert [each["event"] for each in events] == ["answered", "prompt", "say", "prompt", "end"]
    assert events[-1]["values"] == {"trip": '"rental car"', "__reason": "exit"}
    assert np.abs(soundfile.read(tmp_path / "a.wav")[0]).max() > 0.1
    logged(server, message="call ended", call=events[0]["call"])


@pytest.mark.parametrize(
    ("arguments", "status", "told"),
    [
        (["sip:nobody@{sip}"], 1, "404 Not Found: no app has this name"),
        (["sips:pin@{tls}"], 1, "certificate verify failed"),
        (["sip:pin@{sip}", "--keys", "1x"], 2, "no key 'X'"),
        (["sip:pin@{sip}", "--wait", "nan"], 2, "--wait takes a number of seconds"),
        (["sip:pin@{sip}", "--play", "none.wav"], 2, "none.wav: there is no such file"),
        (["pin"], 2, "is not a sip:"),
    ],
)
def test_vxml_call_says_what_is_wrong(server, arguments, status, told):
    done = vxml_call(*(each.format(**vars(server)) for each in arguments))
    assert done.returncode == status
    assert told in done.stderr
