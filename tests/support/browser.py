"""Chromium and a server in a network namespace of their own, which has an address and no way out."""

import shlex
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager

from tests.support.needs import absent, program

ADDRESS = "192.0.2.77"
SET_UP = (
    "ip link set lo up && ip link add near type veth peer name far && "
    f"ip address add {ADDRESS}/24 dev near && ip link set near up && ip link set far up && "
    "ip route add default dev near && echo ready && read line"
)


@contextmanager
def namespace():
    """Gives the start of a command that runs inside it."""
    if sys.platform != "linux":
        absent("network namespaces need Linux")
    program("ip")
    command = [program("unshare"), "--map-root-user", "--net", "sh", "-c", SET_UP]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as holder:
        if (said := holder.stdout.readline().strip()) != "ready":
            absent(f"a network namespace cannot be made: {said}")
        yield [program("nsenter"), f"--target={holder.pid}", "--user", "--net", "--preserve-credentials"]


@asynccontextmanager
async def chromium(inside, folder, microphone=None):
    """`microphone` is a WAV file, which it hears over and over. Without one, it has no microphone."""
    from playwright.async_api import async_playwright

    launcher = folder / "chromium.sh"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join([*inside, program("chromium")])} "$@"\n')
    launcher.chmod(0o700)
    arguments = ["--use-fake-ui-for-media-stream"]
    if microphone:
        arguments += ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={microphone}"]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=launcher, args=arguments)
        try:
            yield browser
        finally:
            await browser.close()


@asynccontextmanager
async def watched_page(browser, **options):
    """A page that must end with no script error, no breach of its policy, and no request to another host."""
    page, faults, hosts = await browser.new_page(**options), [], set()
    page.set_default_timeout(40_000)
    page.on("pageerror", faults.append)
    page.on(
        "console", lambda message: "Content Security Policy" in message.text and faults.append(message.text)
    )
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    yield page
    await page.context.close()
    assert not faults
    assert len(hosts) == 1
