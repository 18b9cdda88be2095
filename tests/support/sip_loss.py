"""Many calls over a lossy wire. Run it in virtual time."""

import asyncio

from tests.support.sip_calls import APPS, Calls
from tests.support.sip_network import PHONE, SERVER, Wire, WireNetwork
from vxml_engine.server.telephony.service import Telephony
from vxml_engine.sip.endpoint import Endpoint
from vxml_engine.sip.message import Body
from vxml_engine.sip.outgoing import Destination, OutgoingCall, Refused
from vxml_engine.sip.settings import SipSettings
from vxml_engine.sip.uri import Uri


async def lossy_calls(count, loss, seed=1):
    """How many were answered, started once, had their key arrive once, and were ended on both sides."""
    wire, calls = Wire(loss, jitter=0.2, seed=seed), Calls()
    server = Telephony(SipSettings(peers=[PHONE]), APPS, calls, network=WireNetwork(wire, SERVER))
    phone = Endpoint(SipSettings(), WireNetwork(wire, PHONE))
    await server.start()
    await phone.open()

    async def one(number):
        await asyncio.sleep(number / 100)
        try:
            session = await (await OutgoingCall.to(phone, Destination(Uri("sip", "menu", SERVER)))).invite(
                4000
            )
        except Refused:
            return False
        call = calls[int(session.first.get("x-vxml-call").removeprefix("call"))]
        await session.request("INFO", body=Body("application/dtmf", b"7"))
        await asyncio.sleep(40)
        call.line.hang_up({}) if number % 2 else session.hang_up()
        await asyncio.sleep(40)
        return session.ended.done() and (call.started, call.stream.keys, call.left) == (1, "7", "")

    completed = sum(await asyncio.gather(*map(one, range(count))))
    await asyncio.sleep(40)
    held = len(server.endpoint.dialogs) + len(server.endpoint.servers) + len(server.endpoint.clients)
    await server.stop()
    await phone.close()
    return completed, held, wire
