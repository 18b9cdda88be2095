"""A lossy network in memory, and a peer on it that writes its SIP by hand. No socket is opened."""

import asyncio
import itertools
import random

from vxml_engine.sip.flow import Flow, port_of
from vxml_engine.sip.message import Request, Response, parse

SERVER = "192.0.2.1"
PHONE = "192.0.2.10"
AGENT = "192.0.2.20"


class Wire:
    def __init__(self, loss=0.0, jitter=0.0, seed=1):
        self.loss = loss
        self.receivers = {}
        self.sent = self.lost = 0
        self._jitter = jitter
        self._random = random.Random(seed)

    def carry(self, data, source, destination):
        self.sent += 1
        if self._random.random() < self.loss:
            self.lost += 1
        elif receiver := self.receivers.get(destination):
            delay = 0.01 + self._random.uniform(0, self._jitter)
            asyncio.get_running_loop().call_later(delay, receiver, data, WireFlow(self, destination, source))


class WireFlow(Flow):
    def __init__(self, wire, local, remote):
        super().__init__("UDP", local, remote)
        self._wire = wire

    def send(self, data):
        self._wire.carry(data, self.local, self.remote)

    def toward(self, port):
        return WireFlow(self._wire, self.local, (self.remote[0], port))


class WireNetwork:
    def __init__(self, wire, host):
        self._wire, self._address = wire, (host, 5060)

    async def open(self, receiver, admits):
        self._wire.receivers[self._address] = receiver

    async def close(self):
        self._wire.receivers.pop(self._address, None)

    def addresses(self, transport):
        return [self._address]

    async def resolve(self, uri):
        if uri.host.endswith(".invalid"):
            raise OSError("no such host")
        return [(uri.host, port_of(uri))]

    async def connect(self, uri):
        return WireFlow(self._wire, self._address, (await self.resolve(uri))[0])


def sdp(*lines, host=PHONE, port=4000, formats="0 101", protocol="RTP/AVP"):
    head = ["v=0", f"o=- 1 1 IN IP4 {host}", "s=-", f"c=IN IP4 {host}", "t=0 0"]
    media = [f"m=audio {port} {protocol} {formats}", "a=rtpmap:101 telephone-event/8000"]
    return "\r\n".join([*head, *media, *lines, ""])


class Peer:
    """One dialog's worth of a user agent. It retransmits nothing, and sends only what a test tells it to."""

    _serial = itertools.count()

    def __init__(self, wire, host=PHONE, port=5060):
        self.address = (host, port)
        self.inbox = []
        self.contact = f"<sip:peer@{host}:{port}>"
        self.via = f"{host}:{port}"
        self._wire = wire
        self._arrived = asyncio.Event()
        wire.receivers[self.address] = self._receive
        self.new_call()

    def new_call(self):
        self.call_id = f"call-{next(self._serial)}@phone"
        self.sender = f'"Caller" <sip:+15550100@{self.address[0]}>;tag=theirs'
        self.target = f"sip:menu@{SERVER}"
        self.to = None
        self.cseq = 0

    def send_bytes(self, data):
        self._wire.carry(data, self.address, (SERVER, 5060))

    def send(self, method, *headers, body="", kind="application/sdp", target=None, branch=None):
        self.cseq += method not in ("ACK", "CANCEL")
        self.target = target or self.target
        self.branch = branch or f"z9hG4bK{next(self._serial)}"
        lines = [
            f"{method} {self.target} SIP/2.0",
            f"Via: SIP/2.0/UDP {self.via};branch={self.branch}",
            f"From: {self.sender}",
            f"To: {self.to or f'<{self.target}>'}",
            f"Call-ID: {self.call_id}",
            f"CSeq: {self.cseq} {method}",
        ]
        self.last = self._finish(lines, headers, body, kind)

    def respond(self, request, status, *headers, body="", tag="theirs"):
        to = request.get("to") + ("" if request.recipient.tag else f";tag={tag}")
        lines = [f"SIP/2.0 {status} Whatever", *(f"Via: {via}" for via in request.items("via")), f"To: {to}"]
        lines += [f"{name}: {request.get(name)}" for name in ("from", "call-id", "cseq")]
        if request.method == "INVITE":
            self.call_id, self.sender, self.to = request.call_id, to, request.get("from")
        self._finish(lines, headers, body, "application/sdp")

    async def expect(self, wanted, within=1.0):
        """The next message, skipping any 100 Trying, which must be this method or status."""
        async with asyncio.timeout(within):
            while not self.inbox:
                self._arrived.clear()
                await self._arrived.wait()
        message = self.inbox.pop(0)
        got = message.method if isinstance(message, Request) else message.status
        if got == 100 and wanted != 100:
            return await self.expect(wanted, within)
        assert got == wanted, bytes(message).decode(errors="replace")
        return message

    async def ask(self, method, wanted, *headers, **options):
        self.send(method, *headers, **options)
        response = await self.expect(wanted)
        if method == "INVITE" and wanted >= 300:
            to, self.to = self.to, response.get("to")
            self.send("ACK", branch=self.branch)
            self.to = to
        elif method == "INVITE":
            self.to = response.get("to")
        return response

    async def call(self, *headers, body=None, **options):
        answer = await self.ask("INVITE", 200, *headers, body=sdp() if body is None else body, **options)
        self.send("ACK")
        await asyncio.sleep(0.1)
        return answer

    async def accept(self, method, *headers, status=200, within=1.0, body=""):
        request = await self.expect(method, within)
        self.respond(request, status, *headers, body=body)
        return request

    async def hears_nothing(self, seconds=60):
        await asyncio.sleep(seconds)
        assert not [bytes(each) for each in self.inbox if not isinstance(each, Response) or each.status > 100]

    def _finish(self, lines, headers, body, kind):
        lines += [*headers, f"Contact: {self.contact}", *[f"Content-Type: {kind}"] * bool(body)]
        text = "\r\n".join([*lines, f"Content-Length: {len(body)}", "", body])
        self.send_bytes(data := text.encode("utf-8", "surrogateescape"))
        return data

    def _receive(self, data, flow):
        if data.strip():
            self.inbox.append(parse(data))
            self._arrived.set()
