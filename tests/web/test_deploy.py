"""Deploying to a real server."""

import asyncio
import io
import json
import os
from contextlib import AsyncExitStack
from hashlib import sha256

import pytest

from tests.support.served import Served, until, write_app
from tests.support.sip_live import document, web_server
from tests.support.web import Api, edition, soon, zipped
from vxml_engine.cli import main
from vxml_engine.server.deployment.about import about
from vxml_engine.sip.caller import Caller


async def test_a_deploy_and_a_rollback_under_live_calls_drop_none(server, api):
    async def finish(caller):
        await caller.press("1")
        assert await caller.until_hang_up(30)
        return json.loads(caller.exit_values["__exit"])

    async def keep_calling():
        while not done.is_set():
            async with Caller(server.uri("shop")) as caller:
                await soon(lambda: api.get(f"/api/calls/{caller.server_call_id}"))
                ended[caller.server_call_id] = await finish(caller)

    async def hold_calls():
        return [await calls.enter_async_context(Caller(server.uri("shop"))) for _ in range(2)]

    await api.deploy("shop", edition("first"))
    done, ended = asyncio.Event(), {}
    async with AsyncExitStack() as calls, asyncio.TaskGroup() as traffic:
        for _ in range(3):
            traffic.create_task(keep_calling())
        held = await hold_calls()
        assert (await api.deploy("shop", edition("second")))["version"] == 2
        held += await hold_calls()
        await until(lambda: "second" in ended.values())
        assert (await api.post("/api/apps/shop/rollback"))["version"] == 1
        held += await hold_calls()
        assert await asyncio.gather(*map(finish, held)) == ["first"] * 2 + ["second"] * 2 + ["first"] * 2
        done.set()
    assert set(ended.values()) == {"first", "second"}
    for call_id, word in ended.items():
        record = await api.finished(call_id)
        assert (record["reason"], record["version"]) == ("exit", {"first": 1, "second": 2}[word])


async def test_an_old_version_s_folder_stays_only_while_a_call_needs_it(server, api):
    def on_disk():
        return [number for number in "1234" if folders[number].is_dir()]

    archives = {number: edition(f"pruned {number}") for number in "1234"}
    folders = {
        number: server.data / "apps" / sha256(each).hexdigest()[:24] for number, each in archives.items()
    }
    await api.deploy("pruned", archives["1"])
    await api.deploy("pruned", archives["2"])
    async with api.socket("/api/apps/pruned/chat") as chat:
        await chat.until("listen")
        await api.deploy("pruned", archives["3"])
        for number in "123":
            os.utime(folders[number], (0, 0))
        await api.deploy("pruned", archives["4"])
        await until(lambda: "1" not in on_disk())
        assert on_disk() == ["2", "3", "4"]
        await chat.send("/dtmf 1")
        assert (await chat.until("end"))["value"] == "pruned 2"
    await api.post("/api/apps/pruned/versions/1/activate")
    assert await api.edition_of("pruned") == "pruned 1"


async def test_a_folder_is_kept_while_it_is_switched_to_and_a_dry_run_s_is_not_kept_for_ever(server, api):
    def folder(archive):
        return server.data / "apps" / sha256(archive).hexdigest()[:24]

    old, new, dry, next_dry = (edition(f"aged {number}") for number in range(4))
    await api.deploy("aged", old)
    await api.deploy("aged", new)
    await api.deploy("aged", dry, dry_run="true")
    os.utime(folder(dry), (0, 0))
    await api.deploy("aged", next_dry, dry_run="true")
    assert not folder(dry).exists()
    os.utime(folder(old), (0, 0))
    await api.post("/api/apps/aged/rollback")
    assert folder(old).stat().st_mtime > 0  # Or another deploy's pruning could take it in mid-switch.


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (b"<!-- Two\r\n   lines. --><vxml><!-- Inside. --></vxml>", "Two lines."),
        (b'<!-- Licence. --><vxml xmlns="v"><meta name="description" content="Say hi."/></vxml>', "Say hi."),
        (b'<?xml version="1.0" encoding="ISO-8859-1"?><!--Caf\xe9--><vxml>' + b"<form/>" * 9000, "Café"),
        (b"<vxml/>", ""),
        (b"no XML", ""),
        (b"", ""),
    ],
    ids=["comment", "meta", "long", "silent", "text", "empty"],
)
def test_what_an_app_says_of_itself(tmp_path, source, expected):
    (tmp_path / "index.vxml").write_bytes(source)
    assert about((tmp_path / "index.vxml").as_uri()) == expected


async def test_a_deployed_app_reads_nothing_else_in_the_data_folder(server, api):
    for path in ("../serving.json", "%2e%2e/serving.json", (server.data / "records.db").as_uri()):
        reader = document(f'<form><block><data name="found" src="{path}"/></block></form>')
        await api.deploy("nosy", zipped({"index.vxml": reader}), force="true")
        end = (await api.chat("nosy"))[-1]
        assert end["error"] == "error.badfetch" and "outside the app's folder" in end["message"]


async def test_what_is_refused_leaves_the_running_version(api):
    await api.deploy("kept", edition("good"))
    faulty = zipped({"index.vxml": document('<form>\n<block><goto next="#nowhere"/></block></form>')})
    (finding,) = (await api.deploy("kept", faulty, 422))["findings"]
    assert (finding["file"], finding["line"], finding["severity"]) == ("index.vxml", 2, "error")
    assert "leads outside" in (await api.deploy("kept", zipped({"../index.vxml": ""}), 422))["error"]
    assert "take more than 4 MB" in (await api.deploy("kept", zipped({"a": bytes(5_000_000)}), 422))["error"]
    assert "larger than 1 MB" in (await api.deploy("kept", bytes(1_000_001), 413))["error"]

    async def unannounced():
        for _ in range(11):
            yield bytes(100_000)

    await api.post("/api/apps/kept/versions", 413, data=unannounced())
    await api.post("/api/apps/kept/versions", 400, json={"url": "file:///apps/index.vxml"})
    form = {"file": io.BytesIO(edition("bad"))}
    assert "--data-binary" in (await api.post("/api/apps/kept/versions", 415, data=form))["error"]
    await api.deploy("..%2Fkept", edition("bad"), 400)
    await api.post("/api/apps/kept/rollback", 404)
    await api.post("/api/apps/kept/versions/7/activate", 404)
    assert (await api.deploy("kept", edition("dry"), dry_run="true"))["version"] is None
    assert await api.edition_of("kept") == "good"
    assert [each["version"] for each in (await api.get("/api/apps/kept"))["versions"]] == [1]
    assert (await api.deploy("kept", faulty, force="true"))["version"] == 2


async def test_a_url_is_registered_and_its_secrets_are_not_shown(api):
    pages = {
        "/start": document("<form><block>From the web.<goto next='#end'/></block></form><form id='end'/>")
    }
    with web_server(pages) as web:
        url = web.url.replace("//", "//user:hunter2@")
        refusal = await api.post("/api/apps/remote/versions", 422, json={"url": f"{url}/absent?key=sesame"})
        await api.post("/api/apps/remote/versions", 201, json={"url": f"{url}/start?key=sesame"})
        assert {"event": "prompt", "text": "From the web.", "audio": []} in await api.chat("remote")
        paths = ("apps", "apps/remote", "apps/remote/findings", "apps/remote/graph", "changes")
        shown = str([refusal, *[await api.get(f"/api/{path}") for path in paths]])
    assert f"{web.url}/start" in shown
    assert "hunter2" not in shown and "sesame" not in shown


async def test_the_command(server, api, tmp_path, capsys):
    async def deploy(*arguments):
        status = await asyncio.to_thread(main, ["deploy", *map(str, arguments), "--server", server.http])
        output = capsys.readouterr()
        return status, output.out + output.err

    write_app(tmp_path, "desk", "<form><block>Open.</block></form>")
    (tmp_path / "desk" / ".env").write_text("secret")
    assert await deploy(tmp_path / "desk") == (0, "Version 1 of desk is taking calls.\n")
    async with api.http.get("/api/apps/desk/versions/1") as response:
        assert b"index.vxml" in (sent := await response.read()) and b".env" not in sent
    (tmp_path / "desk.zip").write_bytes(edition("zipped"))
    assert await deploy(tmp_path / "desk.zip") == (0, "Version 2 of desk is taking calls.\n")
    assert await deploy("--rollback", "desk") == (0, "Version 1 of desk is taking calls.\n")
    assert [line[:5] for line in (await deploy("--versions", "desk"))[1].splitlines()[:2]] == [
        "    2",
        "*   1",
    ]
    assert await deploy("--remove", "desk") == (0, "desk was removed.\n")
    assert "desk" not in [app["name"] for app in (await api.get("/api/apps"))["apps"]]
    assert await deploy("--activate", 2, "desk") == (0, "Version 2 of desk is taking calls.\n")
    changes = [each for each in (await api.get("/api/changes"))["changes"] if each["subject"] == "desk"]
    assert [each["action"] for each in changes] == ["activate", "remove", "rollback", "deploy", "deploy"]
    assert changes[0]["actor"] == "admin@127.0.0.1"

    write_app(tmp_path, "desk", "<form><block></form>")
    status, said = await deploy(tmp_path / "desk")
    assert status == 1 and said.startswith("index.vxml:2: error:") and "nothing was deployed" in said
    assert (await deploy(tmp_path / "absent"))[0] == 2
    status, said = await deploy(tmp_path)
    assert status == 2 and "has no index.vxml; add one" in said
    (tmp_path / "desk" / "large.wav").write_bytes(os.urandom(3_000_000))
    assert await deploy(tmp_path / "desk") == (
        1,
        "vxml deploy: the archive is larger than 1 MB; http.max_upload_megabytes raises that\n",
    )
    if os.name == "posix":
        (tmp_path / "desk" / "link").symlink_to(tmp_path / "desk.zip")
        assert "outside the app's folder" in (await deploy(tmp_path / "desk"))[1]


async def test_reload_follows_edits_and_a_deployment_survives_a_kill(tmp_path):
    async def names():
        return [app["name"] for app in (await api.get("/api/apps"))["apps"]]

    apps, config = tmp_path / "apps", tmp_path / "vxml.toml"
    write_app(apps, "draft", '<form><block><exit expr="session.word"/></block></form>')
    config.write_text("workers = 1\n[defaults.session]\nword = 'one'")
    with Served(tmp_path, apps, "--reload", "--config", config) as server:
        async with Api(server.http) as api:
            assert (await api.chat("draft"))[-1]["value"] == "one"
            config.write_text("workers = 1\n[defaults.session]\nword = 'three'")
            await until(lambda: "reloaded draft" in server.log_file.read_text())
            assert (await api.chat("draft"))[-1]["value"] == "three"
            write_app(apps, "extra", '<form><block><goto next="#nowhere"/></block></form>')
            (fault,) = await until(
                lambda: [each for each in server.log() if each.get("file") == "index.vxml"]
            )
            assert (fault["app"], fault["level"], fault["line"]) == ("extra", "error", 2)
            assert await names() == ["draft", "extra"]
            await api.deploy("shop", edition("first"))
            await api.deploy("shop", edition("second"))
            server.process.kill()
            server.process.wait()
    with Served(tmp_path, "--workers", "1") as server:
        assert "(deployed version 2)" in server.banner
        async with Api(server.http) as api:
            assert await api.edition_of("shop") == "second"
            await api.post("/api/apps/shop/rollback")
            assert await api.edition_of("shop") == "first"
