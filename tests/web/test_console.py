"""The console, in real Chromium."""

import os
import re
from html import escape

import numpy as np
import pytest
import soundfile
from playwright.async_api import expect

from tests.support.browser import ADDRESS, chromium, namespace, watched_page
from tests.support.needs import VXML, program, shared
from tests.support.served import Served, until, write_app
from tests.support.web import edition

expect.set_options(timeout=60_000)

TOKEN = "sésame"
KEYED, SPOKEN, SPOKEN_WORDS, SAFE = "80427395", "15217", "one five two one seven", "31415926"
MARKUP = "<img src=x onerror=alert(1)>"
KEEP_THE_PEER = """RTCPeerConnection = class extends RTCPeerConnection {
    constructor(configuration) { window.peer = super(configuration); } }"""
HAS_HEARD_SOUND = """async () => [...(await peer.getStats()).values()]
    .some((each) => each.type == "inbound-rtp" && each.totalAudioEnergy > 0.001)"""
APPS = {
    # It uses both PINs in ways that could leak them. It asks until the spoken one's remainder is right.
    "vault": f"""<property name="timeout" value="120s"/><property name="interdigittimeout" value="60s"/><form>
        <field name="branch" type="digits?length=8"><property name="vxml.sensitive" value="false"/>
          <property name="inputmodes" value="dtmf"/><prompt>Which branch?</prompt></field>
        <field name="keyed" type="digits?length=8"><property name="inputmodes" value="dtmf"/>
          Key your PIN.</field>
        <field name="spoken" type="digits?length=5">Say your PIN.<nomatch/>
          <filled><if cond="spoken % 9973 != {int(SPOKEN) % 9973}"><clear namelist="spoken"/></if>
          </filled></field>
        <block>
          <log>Got <value expr="keyed"/> and <value expr="spoken$.utterance"/></log>
          <audio expr="keyed + '.wav'"/><data src="reply.json" namelist="keyed spoken"/>
          <prompt>It is <value expr="spoken"/>.</prompt>
          <throw eventexpr="'error.pin.' + keyed" messageexpr="spoken"/>
        </block>
        <error><exit namelist="keyed spoken"/></error></form>""",
    "echo": f"""<meta name="description" content="{escape(MARKUP)}"/>
        <property name="vxml.sensitive" value="false"/><property name="timeout" value="120s"/>
        <form id="&lt;img/&gt;"><field name="key" type="digits?length=1">
        <![CDATA[{MARKUP}]]></field></form>""",
}


@pytest.fixture(scope="module")
def inside():
    program("chromium")
    with namespace() as command:
        yield command


@pytest.fixture(scope="module")
def server(inside, tmp_path_factory):
    """All that it may write is under its `data` folder's parent."""
    apps, home = tmp_path_factory.mktemp("apps"), tmp_path_factory.mktemp("home")
    for name, body in APPS.items():
        write_app(apps, name, body)
    (apps / "vault" / "reply.json").write_text("{}")
    places = dict.fromkeys(["HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_DATA_HOME"], str(home))
    environment = os.environ | places | {"VXML_HTTP__ADMIN_TOKEN": TOKEN, "VXML_HTTP__READ_TOKEN": "look"}
    options = ["--http", "0.0.0.0:0", "--workers", "1", "--log-level", "debug"]
    with Served(home, apps, *options, command=[*inside, *VXML], env=environment, cwd=home) as served:
        yield served


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def sign_in(page, url, token=TOKEN):
    await page.goto(url)
    await page.get_by_label("Token").fill(token)
    await page.keyboard.press("Enter")


async def fetched(page, path):
    return await page.evaluate(
        "path => import('./console/api.js').then(api => api.request(path)).then(reply => reply.text())", path
    )


async def test_a_keyed_and_spoken_call_is_in_the_history_and_its_pins_nowhere(inside, server, tmp_path):
    speech, rate = soundfile.read(shared("speech", "zip", "cen6-ffmm-b.wav"), dtype="int16")
    soundfile.write(tmp_path / "voice.wav", np.pad(speech, rate), rate)
    async with chromium(inside, tmp_path, tmp_path / "voice.wav") as browser, watched_page(browser) as page:
        await page.add_init_script(KEEP_THE_PEER)
        await sign_in(page, f"{server.http}/#/phone?app=vault")
        await button(page, "Call").click()
        transcript = page.get_by_role("log")
        await expect(transcript).to_contain_text("Which branch?")
        await expect(button(page, "1")).to_be_enabled()
        while not await page.evaluate(HAS_HEARD_SOUND):
            await page.wait_for_timeout(100)
        await page.keyboard.type(SAFE)
        await expect(transcript).to_contain_text("Key your PIN.")
        for key in KEYED:
            await button(page, key).click()
        await expect(transcript).to_contain_text("The app reached its end.")
        await expect(transcript).to_contain_text(re.compile(f"{KEYED}.*{SPOKEN_WORDS}.*It is {SPOKEN}"))

        await page.get_by_role("link", name="History").click()
        await until(server.records)
        await button(page, "Refresh").click()
        await (
            page.get_by_role("row")
            .filter(has_text=re.compile("vault.*Browser.*Completed"))
            .get_by_role("link")
            .click()
        )
        await expect(page.locator(".timeline")).to_contain_text(
            re.compile(rf"{SAFE}.*Speech.*\d+ %.*reply.json")
        )
        seen = {"the page": await page.content()}
        for path in ("calls/export", "calls/export?format=csv", "changes", "../metrics"):
            seen[path] = await fetched(page, path)

    assert 'vxml_inputs_total{app="vault",mode="voice",result="match"}' in seen["../metrics"]
    files = {str(each): each.read_bytes() for each in server.data.parent.rglob("*") if each.is_file()}
    seen |= {name: content.decode("latin-1") for name, content in files.items()}

    def holding(secret):  # A part of a timing or of an id is no leak.
        pattern = rf"(?<![0-9a-f])(?<!\d\.){'[ ,]*'.join(secret)}(?![0-9a-f])"
        return [name for name, text in seen.items() if re.search(pattern, text)]

    assert all(place in str(holding(SAFE)) for place in ("the page", "export", "serve.log", "records.db"))
    assert holding(KEYED) == holding(SPOKEN) == holding(SPOKEN_WORDS.split()) == []
    assert not [name for name, content in files.items() if content[:4] in (b"RIFF", b"FORM")]


async def test_a_missing_microphone_is_explained_and_a_closed_tab_frees_its_call(inside, server, tmp_path):
    def endings():
        return [
            each["reason"]
            for each in server.records()
            if (each["app"], each["protocol"]) == ("echo", "webrtc")
        ]

    async with chromium(inside, tmp_path) as browser:
        for host, why in (("localhost", "No microphone was found"), (ADDRESS, "HTTPS or localhost")):
            async with watched_page(browser) as page:
                await sign_in(page, f"{server.http.replace('localhost', host)}/#/phone?app=echo")
                await button(page, "Call").click()
                await expect(page.locator(".notice")).to_contain_text(why)
                await button(page, "5").click()
                await expect(page.get_by_role("log")).to_contain_text("The app reached its end.")
                await button(page, "Call").click()
                await expect(button(page, "5")).to_be_enabled()
        await until(lambda: endings() == ["hangup", "exit"] * 2)


async def test_the_other_pages_on_a_narrow_screen(inside, server, tmp_path):
    async def visit(name):
        await fits()
        await page.get_by_role("navigation").get_by_role("link", name=name).click()

    async def fits():
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360
        assert await page.locator("main img").count() == 0

    async def deploy(opener, archive):
        await button(page, opener).click()
        await page.get_by_label("An archive").set_input_files(
            {"name": "shop.zip", "mimeType": "", "buffer": archive}
        )
        await button(dialog, "Deploy").click()

    narrow = {"viewport": {"width": 360, "height": 700}}
    async with chromium(inside, tmp_path) as browser, watched_page(browser, **narrow) as page:
        dialog = page.get_by_role("dialog")
        await sign_in(page, f"{server.http}/#/chat", "wrong")
        await expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
        await page.keyboard.type(TOKEN + "\n")
        await button(page, f"echo {MARKUP}").press("Enter")
        await expect(page.locator(".bubble.app")).to_contain_text(MARKUP)
        await page.keyboard.type(f"{MARKUP}\n")
        await expect(page.get_by_role("log")).to_contain_text("Not understood")

        await visit("Live")
        await page.get_by_role("row").filter(has_text="Text").get_by_role("link").click()
        await expect(page.locator(".timeline .caller")).to_contain_text(MARKUP)
        await button(page, "End").click()
        await button(dialog, "End call").click()
        await expect(page.locator(".ending")).to_contain_text("An administrator ended the call.")
        await visit("Chat")
        await expect(page.get_by_role("log")).to_contain_text("An administrator ended the call.")

        await visit("Apps")
        await page.get_by_role("link", name="echo", exact=True).click()
        await expect(page.locator("svg.flow")).to_contain_text("<img/>")
        await visit("Apps")
        await deploy("Deploy an app", b"no archive")
        await expect(dialog).to_contain_text("not a sound zip")
        await page.keyboard.press("Escape")
        await deploy("Deploy an app", edition("first"))
        await deploy("Deploy a version", edition("second"))
        await button(page, "Roll back").click()
        await button(dialog, "Roll back").click()
        await expect(page.locator(".facts")).to_contain_text("Version 1")
        await visit("Changes")
        await expect(page.get_by_role("table")).to_contain_text(
            re.compile("Rolled back.*Deployed.*Ended a call")
        )

        await visit("History")
        await page.get_by_label("Ending").select_option("Ended by admin")
        await expect(page.locator("tbody tr")).to_have_count(1)
        async with page.expect_download() as download:
            await button(page, "Export CSV").click()
        assert (await (await download.value).path()).read_text().count("ended_by_admin") == 1

        await button(page, "Sign out").click()
        await page.get_by_label("Token").fill("look")
        await page.keyboard.press("Enter")
        await visit("Phone")
        await expect(page.locator("main")).to_contain_text("This needs the admin token")
        assert "onerror" not in await fetched(page, "apps")


async def test_a_newcomer_picks_an_app_and_is_connected_under_the_default_settings(inside, tmp_path):
    for name in ("first", "second"):
        write_app(tmp_path / "apps", name, APPS["echo"])
    with Served(tmp_path, tmp_path / "apps", "--workers", "1", command=[*inside, *VXML]) as server:
        async with chromium(inside, tmp_path) as browser, watched_page(browser) as page:
            await page.goto(server.http)
            await expect(page.get_by_role("combobox")).to_have_value("")
            await button(page, f"second {MARKUP}").click()
            await button(page, "5").click()
            await expect(page.get_by_role("log")).to_contain_text("The app reached its end.")
        assert [each["app"] for each in await until(server.records)] == ["second"]
