"""The text channel treats type-ahead, hotwords and marks as a telephone call does."""

from tests.support.dialogs import show
from vxml_engine.interpreter.channel import Hypothesis
from vxml_engine.simulator.actions import Say

FIRST = '<field name="a" type="digits?length=1"/>'


async def test_type_ahead_reaches_no_mark_and_never_skips_a_prompt_that_must_be_heard(call):
    def form(first, second):
        return f"""<form>{FIRST}<field name="b" type="digits?length=1">
          <prompt bargein="{first}"><mark name="m"/>One</prompt><prompt bargein="{second}">Two</prompt>
          <filled>{show("b", "b$.markname")}</filled></field></form>"""

    assert (await call(form("true", "true"), "/dtmf 12", "/dtmf 3")).logs == ["2 undefined"]
    assert (await call(form("true", "false"), "/dtmf 12", "/dtmf 3")).logs == ["3 m"]
    assert (await call(form("false", "true"), "/dtmf 12", "/dtmf 3")).logs == ["3 m"]


async def test_a_stray_key_does_not_hide_a_hotword(call):
    form = f"""<form><field name="a"><prompt bargeintype="hotword">Music</prompt>
      <option dtmf="*9" value="stop"/><filled>{show("a")}</filled></field></form>"""
    assert (await call(form, "/dtmf 5*9")).logs == ["stop"]


async def test_the_prompt_that_is_playing_says_whether_only_a_hotword_counts(call):
    form = """<form><field type="boolean"><prompt bargeintype="hotword">A long notice</prompt>
      <prompt>Are you sure?</prompt>
      <catch event="noinput nomatch"><log expr="_event"/></catch></field></form>"""
    early, late = (Say((Hypothesis("pardon"),), barge_in=moment) for moment in (0.5, 1.5))
    assert (await call(form, early, late)).logs[0] == "noinput"
    assert (await call(form, late)).logs == ["nomatch"]


async def test_a_recording_has_the_mark_of_its_prompts(call):
    form = f"""<form><record name="r"><prompt><mark name="m"/>Speak</prompt>
      <filled>{show("application.lastresult$.markname")}</filled></record></form>"""
    assert (await call(form, "/record 2 #")).logs == ["m"]
