"""Text calls, live calls, outbound calls, the history and the metrics of a real server."""

import asyncio
import csv
import io
import json
from contextlib import AsyncExitStack

from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families

from tests.support.web import soon
from vxml_engine.server.http import ROUTES
from vxml_engine.sip.caller import Caller


async def test_a_text_call_is_clear_to_its_caller_and_masked_for_others(api):
    async with api.socket("/api/apps/pin/chat?caller=%2B15550123") as chat:
        assert (await chat.until("prompt"))["text"] == "Your PIN?"
        assert await chat.until("listen") == {"event": "listen", "for": "input"}
        await chat.send("/dtfm 1")
        assert "no command /dtfm" in (await chat.until("error"))["message"]
        await chat.send("/say 0.8 nine nine")
        assert (await chat.until("heard"))["utterance"] == "nine nine"
        live = await api.get(f"/api/calls/{chat.call_id}")
        assert live["reason"] is None and "nomatch" in str(live) and "nine" not in str(live)
        await chat.send("/dtmf 4711")
        assert await chat.until("end") == {
            "event": "end",
            "reason": "exit",
            "value": {"pin": "4711"},
            "error": None,
        }
    record = await api.finished(chat.call_id)
    assert (record["protocol"], record["caller"], record["callee"], record["turns"]) == (
        "text",
        "+15550123",
        "pin",
        2,
    )
    heard = [event for event in record["events"] if event["event"] == "heard"]
    assert [(each["utterance"], each["result"]) for each in heard] == [("***", "nomatch"), ("***", "match")]


async def test_a_text_call_ends_with_its_socket_or_its_app_s_fault(api):
    async with api.socket("/api/apps/pin/chat") as chat:
        await chat.until("listen")
    assert (await api.finished(chat.call_id))["reason"] == "hangup"
    end = (await api.chat("broken"))[-1]
    assert (end["reason"], end["error"]) == ("error", "error.badfetch") and "index.vxml:2" in end["message"]
    await api.get("/api/apps/absent/chat", 404)
    assert "WebSocket" in (await api.get("/api/apps/pin/chat", 400))["error"]


async def test_text_calls_count_against_the_capacity(api):
    async def idle():
        return (await api.get("/healthz"))["calls"] == 0

    await soon(idle)
    async with AsyncExitStack() as stack:
        chats = [await stack.enter_async_context(api.socket("/api/apps/pin/chat")) for _ in range(13)]
        assert "max_calls" in (await chats[-1].until("error"))["message"]
    await soon(idle)


async def test_a_live_call_is_listed_and_ended(server, api):
    async def listed():
        return [each for each in (await api.get("/api/calls/live"))["calls"] if each["id"] == call_id]

    async with Caller(server.uri("pin"), user="5550199") as caller:
        call_id = caller.server_call_id
        (call,) = await soon(listed)
        assert (call["app"], call["caller"], call["protocol"]) == ("pin", "5550199", "sip")
        await api.post(f"/api/calls/{call_id}/end", 202)
        assert await caller.until_hang_up(30)
    assert (await api.finished(call_id))["reason"] == "ended_by_admin"
    assert not await listed()
    await api.post(f"/api/calls/{call_id}/end", 404)
    assert (await api.get("/api/changes?limit=1"))["changes"][0]["subject"] == call_id


async def test_a_ticket_shows_the_one_call_that_bears_it(server, api):
    async with api.socket("/api/trace") as trace:
        ticket = await trace.until("ticket")
        own = [(ticket["header"], ticket["value"])]
        async with (
            Caller(server.uri("pin"), headers=[(ticket["header"], "a guess")]) as stranger,
            Caller(server.uri("pin"), headers=own) as tester,
            Caller(server.uri("pin"), headers=own) as copycat,
        ):
            await asyncio.gather(stranger.press("1111"), copycat.press("3333"))
            await tester.press("2222")
            assert (await trace.until("end"))["value"] == {"pin": "2222"}
    assert trace.call_id == tester.server_call_id
    assert [each["utterance"] for each in trace.events if each["event"] == "heard"] == ["2222"]


async def test_an_outbound_call_is_placed_once_for_a_key(server, api):
    request = {"app": "reminder", "to": server.uri("pin"), "data": {"name": "Ada"}}
    key = {"Idempotency-Key": "once"}
    replies = await asyncio.gather(
        *(api.post("/api/calls", 201, json=request, headers=key) for _ in range(3))
    )
    assert sorted(each["outcome"] for each in replies) == ["answered", "repeated", "repeated"]
    (call_id,) = {each["id"] for each in replies}
    record = await api.finished(call_id)
    assert (record["direction"], record["callee"], record["reason"]) == ("outbound", "pin", "exit")
    assert "Ada" not in str(record)
    assert [each["id"] for each in (await api.get("/api/calls?app=reminder&callee=pin"))["calls"]] == [
        call_id
    ]
    await api.post("/api/calls", 422, json=request | {"timeout": 5}, headers=key)


async def test_an_outbound_call_that_rings_nobody_keeps_its_key_free(server, api):
    async def place(expect, **changes):
        request = {"app": "pin", "to": server.uri("absent")} | changes
        return await api.post("/api/calls", expect, json=request, headers={"Idempotency-Key": "retried"})

    assert "--allow-transfer" in (await place(403, to="tel:+19005550100"))["error"]
    await place(404, app="absent")
    await place(422, app="broken")
    await place(422, to="mailto:x")
    assert "tiemout" in (await place(400, tiemout=1))["error"]
    failed = await place(201)
    assert failed["outcome"] == "failed" and "404" in failed["cause"]
    assert (await api.finished(failed["id"]))["reason"] == "unanswered"


async def test_the_history_is_paged_filtered_and_exported(server, api):
    for _ in range(3):
        async with Caller(server.uri("pin"), user="-1+1") as caller:
            pass
        await api.finished(caller.server_call_id)
    which = {"caller": "-1+1", "since": "1h"}
    first = await api.get("/api/calls", params=which | {"limit": 2})
    rest = await api.get("/api/calls", params=which | {"cursor": first["next"]})
    assert (len(first["calls"]), len(rest["calls"]), rest["next"]) == (2, 1, None)
    exported = await api.get("/api/calls/export", params=which)
    assert [each["id"] for each in exported] == [each["id"] for each in first["calls"] + rest["calls"]]
    table = await api.get("/api/calls/export", params=which | {"format": "csv"})
    assert [row["caller"] for row in csv.DictReader(io.StringIO(table))] == ["'-1+1"] * 3


async def test_bad_requests_are_told_what_is_wrong(api):
    for path, status, cause in [
        ("calls?limit=0", 400, "limit"),
        ("calls?since=soon", 400, "not a time"),
        ("calls?cursor=x", 400, "cursor"),
        ("calls?version=1", 400, "needs an app"),
        ("calls?ap=pin", 400, "ap: no such parameter"),
        ("calls/export?format=xls", 400, "csv"),
        ("calls/%00", 404, "no call"),
        ("apps/pin/versions/x", 400, "integer"),
        (f"apps/pin/versions/{10**30}", 404, "no version"),
        ("apps/absent", 404, "no app named absent"),
        ("absent", 404, "Not Found"),
    ]:
        assert cause in (await api.get(f"/api/{path}", status))["error"]
    assert "JSON" in (await api.post("/api/calls", 400, data=b"{\xff"))["error"]
    await api.post("/api/calls", 400, data="[" * 10_000)
    await api.post("/api/calls", 413, data=json.dumps({"app": "x" * 100_000}))
    await api.send("PUT", "/api/calls", 405)


async def test_metrics_count_fallbacks_and_fetch_errors(api):
    async def values():
        families = text_string_to_metric_families(await api.get("/metrics"))
        samples = [
            each for family in families for each in family.samples if each.labels.get("app") == "faulty"
        ]
        return {(each.name, *sorted(each.labels.values())): each.value for each in samples}

    before = await values()
    await api.chat("faulty")
    after = await values()
    rise = {name: value - before.get(name, 0) for name, value in after.items()}
    assert rise["vxml_audio_fallbacks_total", "faulty"] == 1
    assert rise["vxml_fetch_errors_total", "error.badfetch", "faulty"] == 2
    assert rise["vxml_errors_total", "badfetch", "faulty"] == 1
    assert rise["vxml_calls_total", "error", "faulty", "text"] == 1


async def test_the_description_is_valid_and_whole(api):
    validate(description := await api.get("/api/openapi.json"))
    assert sum(map(len, description["paths"].values())) == len(ROUTES)
    assert "Idempotency-Key" in str(description["paths"]["/api/calls"]["post"])
