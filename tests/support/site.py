"""An app server on loopback whose pages a test sets."""

from contextlib import asynccontextmanager

from aiohttp import web


class Site:
    def __init__(self):
        self.pages = {}
        self.requests = []
        self.url = ""

    def page(self, path, body, status=200, **headers):
        """Header names take underscores for hyphens."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        data = body.encode() if isinstance(body, str) else body

        async def reply(request):
            return web.Response(body=data, status=status, headers=headers)

        self.pages[path] = reply
        return self.url + path

    def hits(self, path):
        return [request for request in self.requests if request.path == path]

    async def handle(self, request):
        request.form = dict(await request.post())
        for name, value in request.form.items():
            if isinstance(value, web.FileField):
                request.form[name] = (value.content_type, value.file.read())
        self.requests.append(request)
        if request.path not in self.pages:
            raise web.HTTPNotFound
        return await self.pages[request.path](request)


@asynccontextmanager
async def serve_site(tls=None):
    site = Site()
    runner = web.ServerRunner(web.Server(site.handle, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    site.url = f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield site
    finally:
        await runner.cleanup()
