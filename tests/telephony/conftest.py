import asyncio

import pytest

from tests.support.sip_calls import APPS, Calls
from tests.support.sip_network import AGENT, SERVER, Peer, Wire, WireNetwork
from vxml_engine.interpreter.settings import App
from vxml_engine.server.telephony.service import Telephony
from vxml_engine.sip.settings import SipSettings


@pytest.fixture
def wire():
    return Wire()


@pytest.fixture
def calls():
    return Calls()


@pytest.fixture
def phone(wire):
    return Peer(wire)


@pytest.fixture
def agent(wire):
    return Peer(wire, AGENT)


@pytest.fixture
async def serve(wire, calls, caplog):
    """Starts a server on the wire. Afterwards it must have logged no fault, and must let go of everything."""
    started = []

    async def start(**settings):
        settings = SipSettings(**{"peers": ["192.0.2.0/24"], **settings})
        template = App("dialog", "", allow_hosts=("allowed.example",))
        started.append(Telephony(settings, APPS, calls, template=template, network=WireNetwork(wire, SERVER)))
        await started[-1].start()
        return started[-1]

    yield start
    with asyncio.get_running_loop().looptime_enabled():
        for telephony in started:
            await telephony.stop()
    assert all(call.left is not None for call in calls)
    assert all(leg.closed for call in calls for leg in call.legs)
    assert asyncio.all_tasks() == {asyncio.current_task()}
    assert not [record.exc_info for record in caplog.get_records("call") if record.exc_info]
