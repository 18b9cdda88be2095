import os

import pytest

from tests.support.served import Served, write_app
from tests.support.web import Api
from tests.support.webrtc import LOOPBACK_ONLY

PATIENT = '<property name="timeout" value="120s"/>'
APPS = {
    "pin": f"""{PATIENT}<form id="login"><field name="pin" type="digits?length=4">
        <prompt>Your PIN?</prompt><filled><exit namelist="pin"/></filled></field></form>""",
    "faulty": '<form><block><audio src="absent.wav">Hello.</audio><data src="absent.xml"/></block></form>',
    "broken": "<form><block></form>",
    "reminder": """<form><block><exit expr="session.data.name"/></block></form>""",
    "agent": f"""{PATIENT}<form><field name="port" type="digits"/>
        <transfer name="t" type="bridge" destexpr="'sip:reminder@127.0.0.1:' + port">
        <filled><exit namelist="t"/></filled></transfer></form>""",
}


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    for name, body in APPS.items():
        write_app(folder / "apps", name, body)
    settings = LOOPBACK_ONLY | {"VXML_HTTP__MAX_UPLOAD_MEGABYTES": "1", "VXML_MAX_CALLS": "12"}
    options = ["--workers", "1", "--allow-transfer", "sip:*@127.0.0.1:*"]
    with Served(folder, folder / "apps", *options, env=os.environ | settings) as served:
        yield served
        assert not [entry for entry in served.log() if "traceback" in entry]


@pytest.fixture
async def api(server):
    async with Api(server.http) as client:
        yield client
