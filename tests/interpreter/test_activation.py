import pytest

from tests.support.dialogs import CATCH_ALL, show, vxml

FILES = {
    "words.grxml": '<grammar xml:lang="en" root="r"><rule id="r">go</rule></grammar>',
    "keys.grxml": '<grammar root="r"><rule id="r">1 2</rule></grammar>',
    "rootless.grxml": '<grammar><rule id="r" scope="public">go</rule></grammar>',
    "unknown.grxml": '<grammar xml:lang="zz" root="r"><rule id="r">go</rule></grammar>',
}


def field(content, attributes=""):
    return (
        f'{CATCH_ALL}<form><field name="f" {attributes}>{content}<filled>{show("f")}</filled></field></form>'
    )


@pytest.mark.parametrize(
    ("grammar", "said", "outcome"),
    [
        ('<grammar src="words.grxml" mode="dtmf" xml:lang="zz" root="other"/>', "go", "go"),
        ('<grammar src="keys.grxml" mode="dtmf"/>', "/dtmf 12", "12"),
        ('<grammar src="words.grxml" mode="speech"/>', "go", "go"),
        ('<grammar root="other" mode="dtmf">#ABNF 1.0; public $r = go;</grammar>', "go", "go"),
        ('<grammar src="rootless.grxml"/>', "go", "error.badfetch"),
        ('<grammar src="rootless.grxml#r"/>', "go", "go"),
        ('<grammar src="unknown.grxml"/>', "go", "error.unsupported.language"),
        ('<grammar src="builtin:digits?length=2"/>', "/dtmf 12", "12"),
        ('<grammar src="builtin:grammar/digits" mode="dtmf"/>', "/dtmf 12", "12"),
        ('<grammar src="builtin:grammar/digits"/>', "/dtmf 12", "nomatch"),
        ('<grammar src="builtin:dtmf/zipcode"/>', "/dtmf 123456", "12345"),
    ],
)
async def test_what_a_grammar_elements_attributes_decide(call, grammar, said, outcome):
    assert (await call(field(grammar), said, files=FILES)).logs == [outcome]


async def test_a_lenient_document_may_use_a_grammar_with_no_root(call):
    document = "<vxml>" + field('<grammar src="rootless.grxml"/>') + "</vxml>"
    assert (await call(document, "go", files=FILES)).logs == ["go"]


@pytest.mark.parametrize(
    ("type", "language", "outcome"),
    [
        ("digits?length=2", "fr-FR", "12"),
        ("usstate", "fr-FR", "error.unsupported.language"),
        ("digits", "zz", "error.unsupported.language"),
    ],
)
async def test_keys_work_in_a_language_without_spoken_builtins(call, type, language, outcome):
    document = vxml(field("", f'type="{type}"'), f'xml:lang="{language}"')
    assert (await call(document, "/dtmf 12")).logs == [outcome]


async def test_a_grammar_that_a_server_may_have_made_for_the_caller_is_private(call, site):
    served = site.page("/words.grxml", FILES["words.grxml"])
    sources = ['src="words.grxml"', "srcexpr=\"'words.grxml'\"", f'src="{served}"']
    fields = "".join(f"<field><grammar {source}/></field>" for source in sources)
    done = await call(f"<form>{fields}</form>", "go", "go", "go", files=FILES, allow_hosts=("127.0.0.1",))
    assert [each.private for each in done.channel.requests] == [False, True, True]
