"""The interpreter, the recorder and the report together."""

import json
import re
from functools import partial

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support.needs import ROOT
from vxml_engine.interpreter.session import Session, fetcher_for
from vxml_engine.interpreter.settings import App, locate
from vxml_engine.records.call import Call
from vxml_engine.records.database import Database
from vxml_engine.records.history import Filter, History
from vxml_engine.records.report.summary import summarize
from vxml_engine.simulator.actions import parse_action
from vxml_engine.simulator.channel import TextChannel

PIN = "7391548"
PIN_IN_ANY_FORM = re.compile(rb"7\D{0,2}3\D{0,2}9\D{0,2}1\D{0,2}5\D{0,2}4\D{0,2}8|seven|three|nine")

LOGIN = """
<form id="login">
  <field name="branch">
    <property name="vxml.sensitive" value="false"/>
    <option>riverside</option>
  </field>
  <field name="pin" type="digits?length=7">
    <filled>
      You gave <value expr="pin"/>, or <say-as interpret-as="digits"><value expr="pin"/></say-as>.
      <audio expr="'missing/' + pin + '.wav'">No sound.</audio>
      <log expr="pin$.utterance">The PIN is <value expr="pin"/></log>
      <data src="check" method="post" namelist="pin"/>
      <throw event="next" messageexpr="pin"/>
    </filled>
  </field>
  <catch event="next"><submit expr="'account/' + pin" namelist="pin"/></catch>
</form>
"""
ACCOUNT = """
<form>
  <block>Your PIN is {pin}.<log>PIN {pin}</log></block>
  <block><script>throw new Error("bad PIN " + {pin})</script></block>
  <catch event="error.semantic"><exit expr="'{pin}'"/></catch>
</form>
"""


async def make_call(recorder, call_id, location, lines):
    """The clear trace."""
    lines, events = iter(lines), []

    async def actor(*_):
        return parse_action(next(lines, "/hangup"))

    def trace(event):
        events.append(event)
        recorder.add(call_id, event)

    app = App(*locate(location))
    recorder.begin(Call(call_id, app.name))
    async with fetcher_for(app) as fetcher:
        await Session(app, TextChannel(actor), trace, fetcher=fetcher).run()
    recorder.end(call_id)
    return events


async def page(submitted, body, request):
    if pin := (await request.post()).get("pin") or request.query.get("pin"):
        submitted.append(pin)
    text = f'<vxml version="2.1" xmlns="http://www.w3.org/2001/vxml">{body.format(pin=pin)}</vxml>'
    return web.Response(text=text, content_type="application/voicexml+xml")


@pytest.mark.parametrize("entry", [f"/dtmf {PIN}", "seven three nine one five four eight"])
async def test_a_pin_is_nowhere_in_the_stored_bytes(entry, database, history, new_recorder, tmp_path):
    submitted, bank = [], web.Application()
    for path, body in {"/login": LOGIN, "/check": "", "/account/{pin}": ACCOUNT}.items():
        bank.router.add_route("*", path, partial(page, submitted, body))
    recorder = new_recorder(database)
    async with TestServer(bank) as server:
        lines = ["riverside", f"it is {PIN} maybe", entry]
        clear = await make_call(recorder, "a", str(server.make_url("/login")), lines)
    recorder.close(30)

    assert submitted == [PIN, PIN]
    leaking = {type(event).__name__ for event in clear if PIN_IN_ANY_FORM.search(repr(event).encode())}
    assert leaking >= {"Heard", "Prompted", "Logged", "Fetched", "Thrown", "Ended"}
    call = history.call("a")
    assert len(call["events"]) == len(clear)
    assert [event for event in call["events"] if PIN_IN_ANY_FORM.search(json.dumps(event).encode())] == []
    if database.file:  # PostgreSQL compresses, so its files would hide a PIN that the line above finds.
        stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
        assert b"riverside" in stored
        assert not PIN_IN_ANY_FORM.search(stored)


async def test_the_survey_app_feeds_the_report(tmp_path, new_recorder):
    database = Database(None, tmp_path)
    recorder = new_recorder(database)
    callers = [
        ["shop", "five", "/dtmf 4", "great", "three"],
        ["/dtmf 25", "/dtmf 2"],  # The 5 is left over, and is no score.
        ["", "", "", "", ""],
        [],
    ]
    for index, lines in enumerate(callers):
        await make_call(recorder, str(index), str(ROOT / "apps" / "survey"), lines)
    recorder.close(30)

    [report] = summarize(History(database).all(Filter(), events=True))
    assert report.endings == {"exit": 2, "hangup": 2}
    assert report.outcomes == {"success": 2, "not understood": 1}
    assert {each["question"]: each["answers"] for each in report.survey} == {
        "ease": 2,
        "understood": 1,
        "again": 1,
    }
    assert report.measures.satisfaction.value == (4 + 2) / 2
    assert report.measures.turns.value == (1 + 1 + 3) / 4
    assert report.unmatched == [{"field": "survey.vxml#survey.again", "phrase": "great", "count": 1}]
    assert report.hangups == [
        {"place": "index.vxml#hours.place", "hangups": 1, "without_success": 1},
        {"place": "survey.vxml#survey.understood", "hangups": 1, "without_success": 0},
    ]
