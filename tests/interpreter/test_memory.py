import gc
import weakref

from vxml_engine.interpreter.session import Session
from vxml_engine.interpreter.settings import App
from vxml_engine.simulator.actions import HangUp
from vxml_engine.simulator.channel import TextChannel


async def test_a_failed_call_frees_its_script_engine_without_waiting_for_a_collection(tmp_path):
    async def actor(*_):
        return HangUp()

    session = Session(App("absent", (tmp_path / "absent.vxml").as_uri()), TextChannel(actor), lambda _: None)
    realm = weakref.ref(session.realm)
    gc.disable()
    try:
        assert (await session.run()).error.startswith("error.badfetch")
        del session
        assert realm() is None
    finally:
        gc.enable()
