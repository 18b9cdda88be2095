from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from vxml_engine.records import idempotency
from vxml_engine.records.changes import Changes
from vxml_engine.records.database import Database
from vxml_engine.records.deployments import Deployments, NotFound
from vxml_engine.records.idempotency import IdempotencyKeys, KeyReused


def test_a_rollback_returns_to_what_was_served_before(url, database):
    deployments = Deployments(database)
    deployments.deploy("bank", b"\x00one", "admin")
    deployments.deploy("bank", b"broken", "admin")
    assert deployments.roll_back("bank", "admin").version == 1
    deployments.deploy("bank", "https://bank.test/start.vxml", "ci")
    with closing(Database(url)) as other_node:
        assert Deployments(other_node).active()["bank"].url == "https://bank.test/start.vxml"
    assert deployments.roll_back("bank", "admin").version == 1
    assert deployments.archive("bank", 1) == b"\x00one"
    deployments.remove("bank", "admin")
    assert deployments.active() == {}
    assert deployments.activate("bank", 2, "admin") == deployments.active()["bank"]
    assert [each.version for each in deployments.versions("bank")] == [3, 2, 1]

    changes = Changes(database)
    changes.add("admin", "end call", "abc")
    first = changes.page(5)
    assert [change["action"] for change in first] == ["end call", "activate", "remove", "rollback", "deploy"]
    assert (first[-1]["actor"], first[-1]["subject"], first[-1]["detail"]) == ("ci", "bank", "version 3")
    assert len(changes.page(before=first[-1]["id"])) == 3


def test_a_refused_change_leaves_no_mark(database):
    deployments = Deployments(database)
    served = deployments.deploy("bank", b"one", "admin")
    for refused in (
        lambda: deployments.roll_back("bank", "admin"),
        lambda: deployments.activate("bank", 2, "admin"),
        lambda: deployments.activate("bank", 10**30, "admin"),
        lambda: deployments.remove("other\x00", "admin"),
        lambda: deployments.archive("bank", 2),
    ):
        with pytest.raises(NotFound):
            refused()
    assert deployments.active() == {"bank": served}
    assert len(Changes(database).page()) == 1


def test_deploys_at_once_form_one_chain(database):
    deployments = Deployments(database)
    with ThreadPoolExecutor(4) as threads:
        made = list(threads.map(lambda n: deployments.deploy("bank", b"%d" % n, "admin"), range(12)))
    assert {each.version: each.replaced for each in made} == {n + 1: n or None for n in range(12)}
    assert deployments.active()["bank"].version == 12


def test_a_key_places_one_call(database, monkeypatch):
    keys, request = IdempotencyKeys(database), {"to": "tel:1", "app": "bank"}
    with ThreadPoolExecutor(4) as threads:
        [winner] = set(threads.map(lambda n: keys.claim("k", request, f"call{n}"), range(8)))
    with pytest.raises(KeyReused):
        keys.claim("k", {"to": "tel:2"}, "other")
    keys.release("k", "other")
    keys.purge()
    assert keys.claim("k", dict(reversed(request.items())), "late") == winner
    keys.release("k", winner)
    assert keys.claim("k", request, "retry") == "retry"
    monkeypatch.setattr(idempotency, "LIFETIME", -1)
    keys.purge()
    assert keys.claim("k", request, "tomorrow") == "tomorrow"
