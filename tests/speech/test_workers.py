"""Speech in real worker processes, during real calls."""

import sys

import pytest

from tests.support.served import Served, until, write_app
from vxml_engine.sip.caller import Caller

APP = """<form><field name="trip">
  <property name="timeout" value="30s"/>
  <prompt>Which?</prompt>
  <option dtmf="1">hotel</option><option dtmf="2">rental car</option>
  <catch event="error.noresource"><assign name="lost" expr="lost + 1"/>Sorry.</catch>
  <filled><exit namelist="trip lost"/></filled>
</field></form><var name="lost" expr="0"/>"""


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("VXML_MODELS", str(tmp_path))
    write_app(tmp_path, "trip", APP)
    with Served(tmp_path, tmp_path / "trip") as served:
        yield served


async def test_a_call_catches_the_death_of_its_recogniser_and_goes_on_with_the_next(server, speech):
    async with Caller(server.uri("trip")) as caller:
        await caller.listen(30)
        await caller.play(await speech.say("rental"))  # The endpointer now waits for the rest.
        workers = server.workers("recognition")
        for worker in workers:
            worker.kill()
        assert await caller.listen(30)
        await until(lambda: server.health()[0] == 200 and len(server.workers("recognition")) == len(workers))
        await caller.say("hotel")
        await caller.until_hang_up()
    assert (caller.exit_values["trip"], caller.exit_values["lost"]) == ('"hotel"', "1")


@pytest.mark.skipif(sys.platform == "win32", reason="it suspends a process by signal")
async def test_prompts_and_keys_work_while_recognition_stands_still(server):
    workers = server.workers("recognition")
    assert workers
    for worker in workers:
        worker.suspend()
    try:
        async with Caller(server.uri("trip")) as caller:
            assert await caller.listen(30)
            await caller.press("2")
            await caller.until_hang_up()
    finally:
        for worker in workers:
            worker.resume()
    assert caller.exit_values["trip"] == '"rental car"'
