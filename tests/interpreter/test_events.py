import pytest

from tests.support.dialogs import CATCH_ALL, block, show, vxml


@pytest.mark.parametrize(
    ("event", "prompts", "reason"),
    [
        ("cancel", ["Ask"], "hangup"),
        ("noinput", ["Ask", "Ask"], "hangup"),
        ("help", ["Ask", "Sorry, there is no help here.", "Ask"], "hangup"),
        ("nomatch.extended", ["Ask", "Sorry, I did not understand.", "Ask"], "hangup"),
        ("exit", ["Ask"], "exit"),
        ("connection.disconnect.hangup", ["Ask"], "exit"),
        ("error.mine", ["Ask", "Sorry, something went wrong. Goodbye."], "error"),
        ("anything", ["Ask", "Sorry, something went wrong. Goodbye."], "error"),
    ],
)
async def test_default_handlers(call, event, prompts, reason):
    result = await call(f'<form><field>Ask<link dtmf="1" event="{event}"/></field></form>', "/dtmf 1")
    assert (result.prompts, result.ended.reason) == (prompts, reason)
    assert result.ended.error == (event if reason == "error" else None)


async def test_default_messages_follow_the_language_which_a_leaf_inherits(call):
    leaf = vxml('<form><field type="boolean"/></form>', 'application="root.vxml"')
    result = await call(leaf, "quizás", files={"root.vxml": vxml("", 'xml:lang="es-ES"')})
    assert result.prompts == ["Lo siento, no le he entendido."]


async def test_a_prefix_has_a_counter_of_its_own(call):
    result = await call(
        """<form><field><link dtmf="1" event="app.a"/><link dtmf="2" event="app.b"/>
        <catch event="app"><log>first</log></catch><catch event="app" count="2"><log>second</log></catch>
        </field></form>""",
        "/dtmf 1",
        "/dtmf 2",
    )
    assert result.logs == ["first", "second"]


async def test_a_platform_errors_message_names_document_and_line(call):
    result = await call(
        f"<error>{show('_message')}</error>\n<form>\n<block>\n<log expr='nope'/></block></form>"
    )
    assert result.logs[0].endswith("index.vxml:4: ReferenceError: nope is not defined")


async def test_a_message_may_be_any_value(call):
    result = await call(
        f"<catch>{show('_message.n')}</catch>" + block('<throw event="e" messageexpr="{n: 5}"/>')
    )
    assert result.logs == ["5"]


async def test_a_catch_whose_condition_fails_is_passed_over_for_that_error(call):
    result = await call('<catch cond="nope"/>' + CATCH_ALL + block('<throw event="e"/>'))
    assert result.logs == ["error.semantic"]


@pytest.mark.parametrize(
    "faulty",
    [
        '<var name="x" expr="nope"/><form><block><log>ran</log></block></form>',
        '<form><var name="x" expr="nope"/><block><log>ran</log></block></form>',
        '<form><block cond="nope"/><block><log>ran</log></block></form>',
        '<form><var name="a.b"/><block><log>ran</log></block></form>',
        '<form><field name="for" type="digits"/></form>',
    ],
)
async def test_an_error_before_an_item_is_selected_ends_the_call_after_its_handler(call, faulty):
    result = await call(f"<error>{show('_event')}</error>{faulty}")
    assert (result.logs, result.ended.reason) == (["error.semantic"], "exit")


async def test_a_missing_item_is_handled_in_the_dialogs_scope(call):
    result = await call(
        """<form><error><log>form</log><exit/></error>
        <field type="boolean"><error><log>field</log><exit/></error><filled><goto nextitem="x"/>
        </filled></field></form>""",
        "yes",
    )
    assert result.logs == ["form"]


async def test_return_outside_a_subdialog(call):
    assert (await call(CATCH_ALL + block("<return/>"))).logs == ["error.semantic"]


async def test_disconnect_in_the_hangup_handler_does_not_loop(call):
    handler = (
        '<catch event="connection.disconnect"><log>gone</log><disconnect/><prompt>unheard</prompt></catch>'
    )
    result = await call(handler + '<form><field type="boolean"/></form>')
    assert (result.logs, result.prompts, result.ended.reason) == (["gone"], [], "hangup")


async def test_the_first_release_is_the_reason_whatever_follows(call):
    result = await call("<catch event='connection'><log expr='nope'/></catch>" + block("Bye<disconnect/>"))
    assert (result.prompts, result.ended.reason, result.ended.error) == (
        ["Bye"],
        "disconnect",
        "error.semantic",
    )


@pytest.mark.parametrize(
    ("runaway", "cause"),
    [
        ('<form id="a"><block><goto next="#a"/></block></form>', "endless loop"),
        ('<form><block name="a"><goto nextitem="a"/></block></form>', "endless loop"),
        ("<form><block><clear/></block></form>", "endless loop"),
        (block('<goto next="index.vxml"/>'), "endless loop"),
        ('<catch event="e"><throw event="e"/></catch>' + block('<throw event="e"/>'), "endless loop"),
        ('<catch event="error.badfetch"/><form><field><grammar src="none"/></field></form>', "endless loop"),
        (
            block('<foreach array="Array(999)" item="a"><foreach array="Array(999)" item="b"/></foreach>'),
            "endless loop",
        ),
        ('<form id="a"><subdialog name="s" src="#a"/></form>', "nested more than 32"),
        (block("<script>for (;;) try { for (;;); } catch (e) {}</script>"), "a script ran for more than"),
        (
            block("<script>var a = []; for (;;) a.push(new ArrayBuffer(1e6));</script>"),
            "took more than 64 MB",
        ),
    ],
)
async def test_a_runaway_app_ends_whatever_it_catches(call, runaway, cause):
    result = await call(runaway + "<catch><log>caught</log></catch>")
    assert (result.ended.reason, result.logs) == ("error", [])
    assert cause in result.ended.message
    assert "index.vxml:1" in result.ended.outline
    assert result.prompts == ["Sorry, something went wrong. Goodbye."]


async def test_waiting_for_the_caller_renews_the_budget(call):
    form = """<form id="a"><block><foreach array="Array(40000)" item="n"/></block>
        <field type="boolean"><filled><goto next="#a"/></filled></field></form>"""
    assert (await call(form, "yes", "yes", "yes")).ended.error is None
