import pytest

from vxml_engine.sip.digest import Authenticator, Credentials, compute
from vxml_engine.sip.message import Request, Response


@pytest.mark.parametrize(
    ("algorithm", "response"),
    [
        ("MD5", "8ca523f5e9506fed4657c9700eebdbec"),
        ("SHA-256", "753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1"),
    ],
)
def test_the_examples_of_rfc_7616(algorithm, response):
    values = {
        "algorithm": algorithm,
        "username": "Mufasa",
        "realm": "http-auth@example.org",
        "nonce": "7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v",
        "cnonce": "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ",
        "uri": "/dir/index.html",
        "nc": "00000001",
        "qop": "auth",
    }
    assert compute(values, "Circle of Life", "GET") == response


def test_an_unknown_algorithm_is_passed_over_and_only_a_stale_nonce_earns_another_try():
    server, client = Authenticator('a, "b"', {"é": "secret"}, lambda: 0), Credentials("é", "secret")
    request, given = Request("INVITE", "sip:a@b"), {}
    unknown = ("WWW-Authenticate", 'Digest realm="a", nonce="n", algorithm=AKAv1-MD5')
    assert client.answer(request, Response(401, "", [unknown, server.challenge("host")]), given)
    assert server.verify(Request("INVITE", "sip:a@b", given.items()), "host") == "good"
    assert not client.answer(request, Response(401, "", [server.challenge("host")]), given)
    assert client.answer(request, Response(401, "", [server.challenge("host", stale=True)]), given)
