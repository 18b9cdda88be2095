"""Send an app to a running server, which checks it and then switches new calls to it.

examples:
  vxml deploy apps/travel
  vxml deploy travel.zip --server https://ivr.example.com
  vxml deploy https://apps.example.com/bank/start.jsp --name bank
  vxml deploy --versions travel
  vxml deploy --rollback travel

The server's admin token is read from VXML_TOKEN, and its address from VXML_SERVER.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from vxml_engine.cli import UsageError
from vxml_engine.interpreter.settings import START_DOCUMENT, locate

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
REFUSED = (413, 422)
"""The statuses that find fault with the app, and not with the request."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("app", metavar="APP", help="a folder, a .vxml file, a zip or tar archive, or a URL; or an app's name")
    add("--server", default=os.environ.get("VXML_SERVER") or "http://127.0.0.1:8080", metavar="URL")
    add("--name", help="default: that of the folder or file")
    add("--force", action="store_true", help="deploy even if the check finds errors")
    add("--json", action="store_true", help="print the server's reply")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--dry-run", action="store_true", help="have the server check it, and deploy nothing")
    instead("--versions", action="store_true", help="list the app's versions")
    instead("--rollback", action="store_true", help="return to the version before")
    instead("--activate", type=int, metavar="N", help="switch to version N")
    instead("--remove", action="store_true", help="stop serving the app; its versions stay")


async def run(args: argparse.Namespace) -> int:
    name = args.name or _name(args.app)
    if args.versions:
        status, reply = await _request(args, "GET", name)
    elif args.rollback or args.activate is not None:
        status, reply = await _request(
            args, "POST", name, "/rollback" if args.rollback else f"/versions/{args.activate}/activate"
        )
    elif args.remove:
        status, reply = await _request(args, "DELETE", name)
    else:
        path = f"/versions?force={args.force}&dry_run={args.dry_run}".lower()
        if "://" in args.app:
            status, reply = await _request(args, "POST", name, path, json={"url": args.app})
        else:
            with _archive(Path(args.app)) as archive:
                status, reply = await _request(args, "POST", name, path, data=archive)
    if args.json:
        print(json.dumps(reply))
    elif lines := list(_describe(name, reply)):
        print(*lines, sep="\n")
    if status < 300:
        return 0
    hint = "; VXML_TOKEN gives the token" if status == 401 else ""
    print(f"vxml deploy: {reply.get('error')}{hint}", file=sys.stderr)
    return 1 if status in REFUSED else 2


async def _request(
    args: argparse.Namespace, method: str, name: str, path: str = "", **body: Any
) -> tuple[int, Any]:
    import aiohttp

    server = (args.server if "://" in args.server else f"http://{args.server}").rstrip("/")
    token = os.environ.get("VXML_TOKEN", "").strip()
    options: dict[str, Any] = {
        "headers": {"Authorization": f"Bearer {token}"} if token else {},
        "allow_redirects": False,
    }
    try:
        async with aiohttp.request(
            method,
            f"{server}/api/apps/{quote(name, safe='')}{path}",
            timeout=aiohttp.ClientTimeout(
                sock_connect=10, sock_read=3600
            ),  # Grammars may have to be trained.
            **options | body,
        ) as response:
            return response.status, {} if response.status == 204 else await response.json()
    except aiohttp.ContentTypeError as error:
        raise UsageError(f"{server} answered {error.status}, and not as `vxml serve` does") from None
    except (aiohttp.ClientError, ValueError) as error:
        raise UsageError(f"cannot reach {server}: {error}; is `vxml serve` running there?") from None


def _name(app: str) -> str:
    if "://" not in app and not Path(app).is_dir():
        file = Path(app).name
        if suffix := next((each for each in ARCHIVES if file.lower().endswith(each)), None):
            return file[: -len(suffix)]
        if file.lower() == START_DOCUMENT:
            return Path(app).resolve().parent.name
        if not Path(app).exists():
            return file
    return locate(app)[0]


def _archive(path: Path) -> IO[bytes]:
    if path.name.lower() == START_DOCUMENT:
        path = path.parent
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder")
    if path.is_file() and path.name.lower().endswith(ARCHIVES):
        return path.open("rb")
    if path.is_dir() and not any(each.name.lower() == START_DOCUMENT for each in path.iterdir()):
        raise UsageError(f"{path} has no {START_DOCUMENT}; add one that goes to the start document")
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        if path.is_file():
            archive.write(path, START_DOCUMENT)
        for each in _files(path, (path.resolve(),)) if path.is_dir() else ():
            archive.write(each, each.relative_to(path))
    file.seek(0)
    return file


def _files(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Hidden ones, such as `.git` and `.env`, stay behind. A link is sent as the file that it names."""
    for path in sorted(each for each in folder.iterdir() if not each.name.startswith(".")):
        if not (real := path.resolve()).is_relative_to(above[0]) or real in above:
            raise UsageError(f"{path} is a link that leads outside the app's folder, or round in a circle")
        if path.is_dir():
            yield from _files(path, (*above, real))
        elif path.is_file():
            yield path


def _describe(name: str, reply: dict[str, Any]) -> Iterator[str]:
    for each in reply.get("findings", ()):
        place = f"{each['file']}:{each['line']}" if each["line"] else each["file"]
        yield f"{place}: {each['severity']}: {each['message']}"
    for each in reply.get("versions", ()):
        mark, source = "*" if each["version"] == reply["version"] else " ", each["url"] or each["sha256"][:12]
        yield f"{mark} {each['version']:3}  {each['created'][:19]}Z  {each['actor']}  {source}"
    if reply.get("version"):
        yield f"Version {reply['version']} of {name} is taking calls."
    elif "versions" in reply:
        yield f"No deployed version of {name} is taking calls."
    elif "error" not in reply:
        yield f"{name} can be deployed." if reply else f"{name} was removed."
