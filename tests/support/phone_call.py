"""One whole call from an independent softphone, and the same dialog in the simulator.

`vxml` is the command to run, as a list, so that an installed copy can be put through the same check.
"""

import json
import subprocess

import soundfile

from tests.support.baresip import baresip
from tests.support.needs import program, shared
from tests.support.served import Served
from tests.support.sip_live import document, logged, web_server

CLIP, ZIP = "cen6-ffmm-b.wav", "15217"
PAGES = {
    "/account.vxml": document("""
      <property name="vxml.sensitive" value="false"/>
      <form>
        <field name="pin" type="digits"><prompt timeout="30s">Your PIN?</prompt></field>
        <field name="zip" type="digits?length=5">
          <prompt timeout="1s">Your ZIP code?</prompt>
          <prompt count="2" timeout="30s">Say five digits.</prompt>
          <noinput><data src="silent"/>I heard nothing.<reprompt/></noinput>
        </field>
        <filled><submit next="done" method="post" namelist="pin zip"/></filled>
      </form>"""),
    "/silent": "<noted/>",
    "/done": document(
        '<property name="vxml.sensitive" value="false"/><form><block>Thank you.</block></form>'
    ),
}


def check_phone_call(vxml, folder):
    program("baresip")
    speech, _ = soundfile.read(shared("speech", "zip", CLIP), dtype="int16")
    with web_server(PAGES) as web:
        app = f"{web.url}/account.vxml"
        with (
            Served(folder, app, "--log-level", "debug", command=vxml, cwd=folder) as server,
            baresip(folder) as phone,
        ):
            phone.dial(server.uri("account"))
            phone.press("1234#")
            web.next_request("/silent")
            phone.speak([0] * 8000 + list(speech))
            assert web.next_request("/done") == {"pin": "1234", "zip": ZIP}
            phone.wait_for("CALL_CLOSED")
            assert logged(server, message="call ended")[0]["reason"] == "exit"
            spoken = [entry["text"] for entry in logged(server, message="prompted")]
        assert phone.seconds_heard() > 1

        lines = "/dtmf 1234#\n/silence\none five two one seven\n"
        output = subprocess.check_output([*vxml, "sim", app, "--json"], input=lines, text=True, cwd=folder)
        assert web.next_request("/done") == {"pin": "1234", "zip": ZIP}
    simulated = [
        event["text"] for event in map(json.loads, output.splitlines()) if event["event"] == "prompt"
    ]
    assert spoken == simulated, (spoken, simulated)
    assert spoken == ["Your PIN?", "Your ZIP code?", "I heard nothing.", "Say five digits.", "Thank you."]
