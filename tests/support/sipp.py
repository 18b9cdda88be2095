"""SIPp, an independent user agent, and the pieces that its scenarios are made of."""

import re
from contextlib import contextmanager
from xml.sax.saxutils import quoteattr

from tests.support.needs import program
from tests.support.sip_live import PATIENCE, eventually, free_port, running

CONTACT = "Contact: <sip:sipp@[local_ip]:[local_port];transport=[transport]>"


def audio(formats="0 96", *more):
    head = "v=0\no=- 1 [cseq] IN IP[local_ip_type] [media_ip]\ns=-\nc=IN IP[media_ip_type] [media_ip]\nt=0 0"
    events = ["a=rtpmap:96 telephone-event/8000"] if "96" in formats else []
    return "\n".join([head, f"m=audio [media_port] RTP/AVP {formats}", *events, *more])


def _send(lines, body, kind, retransmit):
    content = [f"Content-Type: {kind}"] if body else []
    text = "\n".join([*lines, CONTACT, *content, "Content-Length: [len]", "", body])
    return f"<send{' retrans=' + quoteattr('500') if retransmit else ''}><![CDATA[\n{text}\n]]></send>"


def request(method, cseq, *headers, body="", kind="application/sdp", uri=None, branch="[branch]"):
    """With a `uri` it is outside a dialog."""
    tag = "" if uri and method != "ACK" else "[peer_tag_param]"
    lines = [
        f"{method} {uri or '[next_url]'} SIP/2.0",
        f"Via: SIP/2.0/[transport] [local_ip]:[local_port];branch={branch}",
        "From: <sip:+15550100@[local_ip]>;tag=sipp[call_number]",
        f"To: <sip:[service]@[remote_ip]>{tag}",
        "Call-ID: [call_id]",
        f"CSeq: {cseq} {method}",
        *headers,
    ]
    return _send(lines, body, kind, retransmit=method != "ACK")


def response(status, *headers, body="", tag=False, retransmit=False):
    lines = [f"SIP/2.0 {status} Reason", "[last_Via:]", "[last_From:]", "[last_To:]" + ";tag=agent" * tag]
    return _send(
        [*lines, "[last_Call-ID:]", *(headers or ["[last_CSeq:]"])], body, "application/sdp", retransmit
    )


def expect(wanted, *patterns, optional=False, options=""):
    """A request or a response, which must match each regular expression."""
    checks = [
        f'<ereg regexp={quoteattr(each)} search_in="msg" check_it="true" assign_to="seen"/>'
        for each in patterns
    ]
    kind = "response" if isinstance(wanted, int) else "request"
    action = f'<action>{"".join(checks)}<log message="[$seen]"/></action>' if checks else ""
    return f'<recv {kind}="{wanted}" optional="{str(optional).lower()}" {options}>{action}</recv>'


HERE = "sip:[service]@[remote_ip]:[remote_port]"
RINGING = expect(100, optional=True) + expect(180, optional=True)


def call(*headers, body=None, uri=HERE, answer=(), ack="", cseq=1):
    invite = request("INVITE", cseq, *headers, body=audio() if body is None else body, uri=uri)
    return invite + RINGING + expect(200, *answer, options='rrs="true"') + request("ACK", cseq, body=ack)


def refused(status, *headers, body=None, uri=HERE, options=""):
    branch = "z9hG4bK-refused-[call_number]"
    invite = request("INVITE", 1, *headers, body=body or audio(), uri=uri, branch=branch)
    return invite + RINGING + expect(status, options=options) + request("ACK", 1, uri=uri, branch=branch)


def cancelled(wait=""):
    same = {"uri": HERE, "branch": "z9hG4bK-[pid]-[call_number]"}
    steps = [request("INVITE", 1, body=audio(), **same), expect(100), wait, request("CANCEL", 1, **same)]
    return "".join([*steps, expect(180, optional=True), expect(200), expect(487), request("ACK", 1, **same)])


def keys(pressed, cseq):
    bodies = (f"Signal={key}\nDuration=100" for key in pressed)
    infos = (
        request("INFO", cseq + at, body=body, kind="application/dtmf-relay") for at, body in enumerate(bodies)
    )
    return "".join(info + expect(200) for info in infos)


def bye_from_server(*patterns):
    return expect("BYE", *patterns) + response(200)


def hang_up(cseq):
    return request("BYE", cseq) + expect(200)


def pause(milliseconds):
    return f'<pause milliseconds="{milliseconds}"/>'


def named(steps):
    """A call's steps, with each response tied to its request. Otherwise SIPp mistakes a repeated one."""
    latest = 0

    def name(found):
        nonlocal latest
        if found[0].startswith("<recv"):
            return f'<recv response_txn="t{latest}"'
        if found[1] == "ACK":
            return '<send ack_txn="t1"'
        latest += 1
        return f'<send start_txn="t{latest}"'

    return re.sub(r"<recv(?= response)|<send(?=[^>]*><!\[CDATA\[\n([A-Z]+) )", name, "".join(steps))


def own_ports(host="127.0.0.1", port=None):
    """Left to itself, SIPp takes 5060, 6000 and 8888, and the last on every interface."""
    media = free_port(6)
    options = f"-i {host} -p {port or media + 5} -bind_local -mi {host} -mp {media}"
    return f"{options} -ci 127.0.0.1 -cp {media + 4}".split()


@contextmanager
def sipp(folder, steps, *arguments, host="127.0.0.1", port=None, calls=1, check=True):
    """Runs beside the block, and must then end with every call a success."""
    port = port or free_port()
    scenario, log = folder / f"sipp-{port}.xml", folder / f"sipp-{port}.log"
    scenario.write_text(f'<?xml version="1.0"?>\n<scenario name="test">\n{"".join(steps)}\n</scenario>\n')
    patience = ["-timeout", 3 * PATIENCE, "-timeout_error", "-recv_timeout", PATIENCE * 1000]
    command = [program("sipp"), "-sf", scenario, "-m", calls, "-nostdin", *patience]
    command += [*own_ports(host, port), *arguments]
    with running(command, log, cwd=folder) as process:
        yield process
        eventually(lambda: process.poll() is not None or not check)
        assert not check or process.returncode == 0, log.read_text(errors="replace")


def phone(folder, server, app, steps, *arguments, **options):
    with sipp(folder, steps, server.sip, "-s", app, *arguments, **options):
        pass
