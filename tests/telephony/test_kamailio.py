"""Kamailio as the PBX: a registrar and a record-routing proxy, which asks for passwords."""

import asyncio

from tests.support import sipp as s
from tests.support.needs import program
from tests.support.sip_calls import APPS, Calls
from tests.support.sip_live import eventually, free_port, running
from vxml_engine.server.telephony.service import Telephony
from vxml_engine.sip.settings import SipSettings

CONFIG = """#!KAMAILIO
children=1
disable_tcp=yes
auto_aliases=no
listen=udp:127.0.0.1:PORT
MODULES
modparam("auth", "algorithm", "SHA-256")
request_route {
    if (has_totag() && loose_route()) { t_relay(); exit; }
    if ($rm == "ACK") { t_check_trans(); exit; }
    if (has_totag()) { sl_send_reply("404", "Not Routed"); exit; }
    if ($rm == "REGISTER") {
        if (!pv_www_authenticate("pbx", "secret", "0")) { www_challenge("pbx", "1"); exit; }
        save("location");
        exit;
    }
    record_route();
    if ($rU == "201") {
        if (!pv_proxy_authenticate("pbx", "secret", "0")) { proxy_challenge("pbx", "1"); exit; }
        $ru = "sip:201@127.0.0.1:AGENT";
    } else {
        $rU = "ivr";
        if (!lookup("location")) { sl_send_reply("404", "Not Registered"); exit; }
    }
    t_relay();
}
"""
MODULES = ("tm", "sl", "rr", "pv", "siputils", "usrloc", "registrar", "auth")


async def test_we_register_take_a_call_and_place_one(tmp_path):
    port, agent, calls = free_port(), free_port(), Calls()
    config = CONFIG.replace("MODULES", "\n".join(f'loadmodule "{name}.so"' for name in MODULES))
    (tmp_path / "pbx.cfg").write_text(config.replace("PORT", str(port)).replace("AGENT", str(agent)))
    command = [program("kamailio"), "-f", tmp_path / "pbx.cfg", "-DD", "-E", "-Y", tmp_path, "-w", tmp_path]
    trunk = {"uri": f"sip:127.0.0.1:{port}", "username": "ivr", "password": "secret", "registration": True}
    settings = SipSettings(listen="127.0.0.1:0", trunks={"pbx": trunk}, routes={"5550199": "bank"})
    telephony, log = Telephony(settings, APPS, calls), tmp_path / "pbx.log"

    def until(condition):
        return asyncio.to_thread(eventually, condition, log.read_text)

    with running(command, log):
        await telephony.start()
        try:
            await until(lambda: telephony.registrations[0].registered)

            steps = [s.call().replace("Call-ID:", "[routes]\nCall-ID:"), s.bye_from_server()]
            with s.sipp(tmp_path, steps, f"127.0.0.1:{port}", "-s", "5550199") as phone:
                await until(lambda: calls and calls[0].started)
                calls[0].line.hang_up({})
                await until(lambda: phone.poll() is not None)
            assert calls[0].app.name == "bank"

            answer = s.response(200, "[last_CSeq:]", "[last_Record-Route:]", body=s.audio(), tag=True)
            with s.sipp(
                tmp_path, [s.expect("INVITE"), answer, s.expect("ACK"), s.bye_from_server()], port=agent
            ) as phone:
                call = await telephony.dial("201", APPS["menu"])
                await asyncio.sleep(0.1)
                call.line.hang_up({})
                await until(lambda: phone.poll() is not None)
        finally:
            await telephony.stop()
