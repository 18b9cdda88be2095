"""A learned grammar as a hotword, where the model and the audio are in different processes."""

import os

from tests.support.learned import need_extra
from tests.support.needs import shared
from tests.support.served import Served, write_app
from vxml_engine.interpreter.prompts import Audio
from vxml_engine.media.files import decode
from vxml_engine.sip.caller import Caller

EXAMPLES = """nlu:
  - intent: assist
    examples: |
      - help
      - help me
      - i need help
      - help please
  - intent: out_of_scope
    examples: |
      - repeat
      - repeat that
      - please repeat
      - repeat it again
"""
APP = """<property name="confidencelevel" value="0.3"/><form><field name="wish">
  <grammar src="wishes.intents.yml"/><prompt bargeintype="hotword">Well?<break time="60s"/></prompt>
  <nomatch><exit expr="'nomatch'"/></nomatch><filled><exit expr="wish.intent"/></filled></field></form>"""


async def test_words_that_fit_no_intent_are_no_hotword(tmp_path):
    need_extra()
    clips = [shared("speech", "command", name) for name in ("an133-fkdo-b.wav", "an143-mcrt-b.wav")]
    write_app(tmp_path, "wish", APP)
    (tmp_path / "wish" / "wishes.intents.yml").write_text(EXAMPLES)
    environment = os.environ | {"VXML_INTENTS_CACHE": str(tmp_path / "cache"), "VXML_EMBEDDINGS": "off"}
    with Served(tmp_path, tmp_path / "wish", env=environment) as server:
        async with Caller(server.uri("wish")) as caller:
            await caller.listen(30)
            await caller.play(decode(Audio("repeat", clips[0].read_bytes())))
            assert not await caller.until_hang_up(4), caller.exit_values
            for _ in range(5):  # On a busy machine, the first words may still be being decoded.
                await caller.play(decode(Audio("help", clips[1].read_bytes())))
                await caller.until_hang_up(4)
    assert caller.exit_values["__exit"] == '"assist"'
