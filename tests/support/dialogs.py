"""Run a VoiceXML snippet through the real interpreter and the text channel."""

from dataclasses import dataclass, field

from vxml_engine.interpreter.session import Session
from vxml_engine.interpreter.settings import App
from vxml_engine.interpreter.trace import Logged, Prompted
from vxml_engine.simulator.actions import HangUp, parse_action
from vxml_engine.simulator.channel import TextChannel


def vxml(body, attributes=""):
    return f'<vxml version="2.1" xmlns="http://www.w3.org/2001/vxml" {attributes}>{body}</vxml>'


def block(content):
    return f"<form><block>{content}</block></form>"


def show(*expressions):
    return "<log>" + " ".join(f'<value expr="{each}"/>' for each in expressions) + "</log>"


CATCH_ALL = f"<catch>{show('_event')}<exit/></catch>"


class Spy(TextChannel):
    """Keeps what the interpreter asked of it."""

    def __init__(self, actor):
        super().__init__(actor)
        self.played, self.requests, self.values = [], [], []

    async def play(self, prompts):
        await super().play(prompts)
        self.played += prompts

    async def collect(self, prompts, listening):
        self.played += prompts
        self.requests.append(listening)
        return await super().collect(prompts, listening)

    async def transfer(self, prompts, request):
        self.requests.append(request)
        return await super().transfer(prompts, request)

    async def hang_up(self, values):
        self.values.append(values)
        await super().hang_up(values)


@dataclass
class Call:
    channel: Spy
    events: list = field(default_factory=list)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def prompts(self):
        return [event.text for event in self.of(Prompted)]

    @property
    def logs(self):
        return [event.text for event in self.of(Logged)]

    @property
    def segments(self):
        return [segment for prompt in self.channel.played for segment in prompt.segments]

    @property
    def ended(self):
        return self.events[-1]


async def dial(url, *actions, connection=None, now=None, channel=Spy, **settings):
    """Actions are simulator lines or action objects; after the last, the caller hangs up."""
    remaining = iter(actions)

    async def actor(waiting, listening):
        action = next(remaining, HangUp())
        return parse_action(action) if isinstance(action, str) else action

    call = Call(channel(actor))
    app = App("test", url, **{"allow_transfers": ("*",), **settings})
    session = Session(app, call.channel, call.events.append, connection, now=now)
    async with session.fetcher:
        await session.run()
    return call


def caller_in(folder):
    async def call(document, *actions, files=None, **options):
        if isinstance(document, str) and "<vxml" not in document:
            document = vxml(document)
        for name, content in {"index.vxml": document, **(files or {})}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return await dial((folder / "index.vxml").as_uri(), *actions, **options)

    return call
