import asyncio
import ssl
from dataclasses import replace

import pytest
import trustme
from aiohttp import web

from tests.support.site import serve_site
from vxml_engine.events import Event
from vxml_engine.fetch.fetcher import Fetcher
from vxml_engine.fetch.http import HttpClient, close_connections
from vxml_engine.fetch.policy import Policy
from vxml_engine.fetch.resource import Network, Request


@pytest.fixture(autouse=True)
async def _connections():
    yield
    await close_connections()


def fetcher(site, **policy):
    return Fetcher(Policy(site.url, **policy))


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("http://ivr.example.com/other/page", True),
        ("http://IVR.example.com:80/", True),
        ("https://ivr.example.com/", True),
        ("http://ivr.example.com:81/", False),
        ("http://ivr.example.com.example.net/", False),
        ("http://ivr.example.com@example.net/", False),
        ("http://example.net\\@ivr.example.com/", False),
        ("http://a.cdn.example.org:8080/", True),
        ("http://media.example.org:9000/", True),
        ("http://media.example.org:9001/", False),
        ("ftp://ivr.example.com/", False),
        ("file:///app/index.vxml", False),
        ("http://[bad/", False),
    ],
)
def test_a_remote_app_fetches_from_its_origin_and_the_allowed_hosts(url, allowed):
    policy = Policy("http://ivr.example.com/app/start", ["*.cdn.example.org", "media.example.org:9000"])
    try:
        policy.check(url)
    except Event as refusal:
        assert (allowed, refusal.name) == (False, "error.badfetch")
    else:
        assert allowed


async def test_a_local_app_stays_in_its_folder(tmp_path):
    app = tmp_path / "app"
    for folder in (app, tmp_path / "app2"):
        folder.mkdir()
        (folder / "a.txt").write_text(folder.name)
    local = Fetcher(Policy((app / "index.vxml").as_uri()))
    assert (await local.get(f"{app.as_uri()}/a.txt?query")).body == b"app"
    for way_out in (f"{app.as_uri()}2/a.txt", f"{app.as_uri()}/%2e%2e/app2/a.txt"):
        with pytest.raises(Event, match="outside the app's folder"):
            await local.get(way_out)


async def test_an_edited_file_is_read_again(tmp_path):
    file = tmp_path / "a.txt"
    local = Fetcher(Policy(file.as_uri()))
    for text in ("one", "three"):
        file.write_text(text)
        assert (await local.get(file.as_uri())).text() == text


async def test_a_rewrite_replaces_an_old_platforms_address(site):
    site.page("/new/a", "moved")
    rewriting = Fetcher(
        Policy("file:///app/index.vxml", rewrites={"http://old.invalid/": f"{site.url}/new/"})
    )
    assert (await rewriting.get("http://old.invalid/a")).body == b"moved"


async def test_redirects_are_checked_again(site):
    async with serve_site() as other:
        url = site.page("/away", "", 302, Location=other.page("/", "there"))
        with pytest.raises(Event, match=r"--allow-host 127\.0\.0\.1"):
            await fetcher(site).get(url)
        assert other.requests == []
        assert (await fetcher(site, allow_hosts=["127.0.0.1"]).get(url)).url == other.url + "/"


@pytest.mark.parametrize(("location", "cause"), [("/loop", "more than 10"), ("file:///a", "away from HTTP")])
async def test_bad_redirects(site, location, cause):
    with pytest.raises(Event, match=cause):
        await fetcher(site).get(site.page("/loop", "", 302, Location=location))


@pytest.mark.parametrize(("status", "method", "form"), [(303, "GET", {}), (307, "POST", {"a": "1"})])
async def test_a_redirected_post(site, status, method, form):
    site.page("/end", "")
    await fetcher(site).fetch(Request(site.page("/", "", status, Location="/end"), "POST", (("a", "1"),)))
    assert (site.requests[-1].method, site.requests[-1].form) == (method, form)


async def test_each_call_has_its_own_cookies_even_from_an_ip_address(site):
    first, second = fetcher(site), fetcher(site)
    await first.get(
        site.page("/login", "", 302, Location=site.page("/a", ""), Set_Cookie="JSESSIONID=a/b=; Path=/")
    )
    await second.get(site.url + "/a")
    assert [request.headers.get("Cookie") for request in site.hits("/a")] == ["JSESSIONID=a/b=", None]


@pytest.mark.parametrize(
    ("headers", "limits", "later", "fetches"),
    [
        ({"Cache_Control": "max-age=60"}, {}, 59, 1),
        ({"Cache_Control": "max-age=60"}, {}, 61, 2),
        ({"Cache_Control": "max-age=60", "Age": "50"}, {}, 20, 2),
        ({"Cache_Control": "max-age=60"}, {"maxage": 10}, 11, 2),
        ({"Cache_Control": "max-age=60"}, {"maxage": 0}, 0, 2),
        ({"Cache_Control": "max-age=60"}, {"maxstale": 30}, 89, 1),
        ({"Cache_Control": "max-age=60"}, {"maxstale": 30}, 91, 2),
        ({"Cache_Control": "max-age=60, must-revalidate"}, {"maxstale": 30}, 61, 2),
        ({"Cache_Control": "no-store"}, {"maxstale": 30}, 1, 2),
        ({"Date": "Fri, 01 Jan 2027 10:00:00 GMT", "Expires": "Fri, 01 Jan 2027 10:01:00 GMT"}, {}, 59, 1),
        ({"Expires": "0"}, {}, 1, 2),
        ({}, {"maxage": 600}, 1, 2),
    ],
)
async def test_freshness(site, request, headers, limits, later, fetches):
    now = [0.0]
    client = HttpClient(Policy(site.url), Network(), lambda: now[0])
    wanted = Request(site.page(f"/{request.node.callspec.id}", "page", **headers), **limits)
    await client.fetch(wanted)
    now[0] = later
    assert (await client.fetch(wanted)).cached == (fetches == 1)
    assert len(site.requests) == fetches


async def test_a_stale_copy_is_revalidated(site):
    async def tagged(request):
        unchanged = request.headers.get("If-None-Match") == '"1"'
        return web.Response(status=304) if unchanged else web.Response(body=b"page", headers={"ETag": '"1"'})

    site.pages["/tagged"] = tagged
    first, second = [await fetcher(site).get(site.url + "/tagged") for _ in range(2)]
    assert second.body is first.body


@pytest.mark.parametrize("why", ["public", "set-cookie", "cookie", "private", "query", "credentials"])
async def test_one_callers_reply_never_reaches_another(site, why):
    headers = {"Cache_Control": "private, max-age=600" if why == "private" else "max-age=600"}
    url = site.page(f"/{why}", "mine", **headers, **({"Set_Cookie": "a=1"} if why == "set-cookie" else {}))
    url = {"query": url + "?pin=1", "credentials": url.replace("//", "//me:pw@")}.get(why, url)
    first = fetcher(site)
    if why == "cookie":
        await first.get(site.page("/login", "", Set_Cookie="a=1"))
    wanted = Request(url, maxage=600, maxstale=600)
    await first.fetch(wanted)
    assert (await first.fetch(wanted)).cached
    assert (await fetcher(site).fetch(wanted)).cached == (why == "public")


async def test_a_reply_that_never_ends_meets_a_limit(site):
    async def drip(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for _ in range(int(request.query["megabytes"])):
            await response.write(bytes(1 << 20))
        await asyncio.Future()

    site.pages["/"] = drip
    with pytest.raises(Event, match=r"fetchtimeout of 0\.05 s"):
        await fetcher(site).fetch(Request(site.url + "/?megabytes=0", timeout=0.05))
    with pytest.raises(Event, match="larger than 32 MB"):
        await fetcher(site).fetch(Request(site.url + "/?megabytes=33", timeout=60))


async def test_tls_with_a_private_authority_and_a_client_certificate(tmp_path):
    authority = trustme.CA()
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("ivr.example.com").private_key_and_cert_chain_pem.write_to_path(tmp_path / "me.pem")
    trusting = Network(ca_file=str(tmp_path / "ca.pem"))
    async with serve_site(tls) as site:
        url = site.page("/", "secure")
        for network, cause in ((Network(), "certificate verify failed"), (trusting, "")):
            with pytest.raises(Event, match=cause or "."):
                await Fetcher(Policy(url), network).get(url)
        known = trusting._replace(client_certificate=str(tmp_path / "me.pem"))
        assert (await Fetcher(Policy(url), known).get(url)).body == b"secure"


async def test_a_proxy_gets_the_request(site):
    site.page("/page", "by proxy")
    wanted = Request("http://127.0.0.1:1/page")
    proxied = Fetcher(Policy(wanted.url), Network(proxy=site.url))
    assert (await proxied.fetch(replace(wanted, maxage=0))).body == b"by proxy"
    assert site.requests[0].headers["Host"] == "127.0.0.1:1"
