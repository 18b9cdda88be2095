"""Apps: listing, deploying, and moving between versions."""

from __future__ import annotations

import asyncio
import hashlib
import logging
import re
import tempfile
from pathlib import Path
from typing import Any

from aiohttp import web

from vxml_engine.fetch.files import to_path
from vxml_engine.interpreter.settings import App
from vxml_engine.records.call import timestamp
from vxml_engine.records.database import DatabaseError
from vxml_engine.records.deployments import Version
from vxml_engine.server.api import schemas
from vxml_engine.server.api.downloads import send_download
from vxml_engine.server.api.errors import Refusal
from vxml_engine.server.api.routes import BODY_SECONDS, Ask, Routes
from vxml_engine.server.apps import version_of
from vxml_engine.server.deployment.about import about
from vxml_engine.server.tool_worker import ToolWorker, without_secrets

NAME = re.compile(r"\+?\w[\w.+-]{0,63}")
ARCHIVES = ("application/zip", "application/gzip", "application/x-tar")
_SOURCE: dict[str, Any] = {kind: {} for kind in ARCHIVES} | {
    "application/json": {"schema": schemas.Registration.model_json_schema()}
}

routes = Routes()
log = logging.getLogger("vxml.changes")


@routes.add("GET", "/api/apps", "read")
async def list_apps(ask: Ask) -> schemas.Apps:
    """List the apps that this node serves."""
    return schemas.Apps(apps=[await _summary(ask, name) for name in list(ask.server.apps)])


@routes.add("GET", "/api/apps/{app}", "read")
async def get_app(ask: Ask, app: str) -> schemas.AppVersions:
    """Show an app and its versions."""
    try:
        versions = await ask.blocking(ask.server.catalog.deployments.versions, app)
    except DatabaseError:
        if version_of(ask.app(app)):
            raise
        versions = []
    if not versions:
        ask.app(app)
    summary = await _summary(ask, app)
    previous = next((each.replaced for each in versions if each.version == summary.version), None)
    return schemas.AppVersions(**dict(summary), versions=[*map(_version, versions)], previous=previous)


@routes.add("GET", "/api/apps/{app}/findings", "admin")
async def check_app(ask: Ask, app: str) -> schemas.Findings:
    """Check an app for faults, as `vxml check` does."""
    return await _check(ask, ask.app(app))


@routes.add("GET", "/api/apps/{app}/graph", "admin", media_types=("image/svg+xml",))
async def draw_app(ask: Ask, app: str) -> web.Response:
    """Draw an app's call flow.

    Like the check, this fetches the app's pages and quotes their source, so it is for admins.
    """
    svg = await ask.server.tools.call(ToolWorker.graph, ask.app(app))
    return web.Response(text=svg, content_type="image/svg+xml")


@routes.add(
    "POST",
    "/api/apps/{app}/versions",
    "admin",
    status=201,
    openapi={"requestBody": {"required": True, "content": _SOURCE}},
)
async def deploy(ask: Ask, app: str, query: schemas.DeployQuery) -> schemas.Deployed:
    """Deploy an archive or a URL as the app's next version.

    It is checked first, and errors refuse it with 422. Live calls finish on the version they began with.
    """
    if not NAME.fullmatch(app):
        raise Refusal(400, "an app's name is up to 64 letters, digits, dots, hyphens and underscores")
    if ask.request.content_type == "multipart/form-data":
        raise Refusal(
            415, "send the archive as the whole body, as curl --data-binary does, and not in a form"
        )
    catalog = ask.server.catalog
    scratch = tempfile.TemporaryDirectory(prefix=".upload-", dir=catalog.folder)
    try:
        archive, url = Path(scratch.name, "archive"), None
        if ask.request.content_type == "application/json":
            url = schemas.Registration.model_validate_json(await ask.read()).url
        candidate = catalog.app(app, url or await catalog.unpack(archive, await _receive(ask, archive)))
        findings = (await _check(ask, candidate)).findings
        if not query.force and (errors := sum(each.severity == "error" for each in findings)):
            cause = f"the check found {errors} error{'s' * (errors > 1)}, so nothing was deployed"
            raise Refusal(422, cause, findings=[dict(each) for each in findings])
        if query.dry_run:
            return schemas.Deployed(app=app, version=None, findings=findings)
        await ask.server.tools.call(ToolWorker.train, candidate)
        version = await ask.server.tools.call(ToolWorker.store, app, url or archive, ask.actor)
    finally:
        await ask.blocking(scratch.cleanup)
    await _changed(ask, "deploy", app, version)
    return schemas.Deployed(app=app, version=version.version, findings=findings)


@routes.add("GET", "/api/apps/{app}/versions/{version}", "admin", media_types=("application/octet-stream",))
async def download_version(ask: Ask, app: str, version: int) -> web.StreamResponse:
    """Download the archive that a version was deployed from."""
    source = (await ask.server.tools.service()).open(ToolWorker.archive, None, app, version)
    return await send_download(ask.request, source, {"Content-Type": "application/octet-stream"})


@routes.add("POST", "/api/apps/{app}/versions/{version}/activate", "admin")
async def activate(ask: Ask, app: str, version: int) -> schemas.Version:
    """Switch new calls to this version."""
    active = await ask.blocking(ask.server.catalog.deployments.activate, app, version, ask.actor)
    await _changed(ask, "activate", app, active)
    return _version(active)


@routes.add("POST", "/api/apps/{app}/rollback", "admin")
async def roll_back(ask: Ask, app: str) -> schemas.Version:
    """Return to the version that the active one replaced."""
    active = await ask.blocking(ask.server.catalog.deployments.roll_back, app, ask.actor)
    await _changed(ask, "rollback", app, active)
    return _version(active)


@routes.add("DELETE", "/api/apps/{app}", "admin", status=204)
async def remove(ask: Ask, app: str) -> None:
    """Stop serving a deployed app.

    Its versions stay, and can be activated again.
    """
    await ask.blocking(ask.server.catalog.deployments.remove, app, ask.actor)
    await _changed(ask, "remove", app, None)


async def _receive(ask: Ask, path: Path) -> str:
    """Write the request's body to a file, and give its SHA-256."""
    limit, digest = ask.server.config.http.max_upload_bytes, hashlib.sha256()
    with path.open("wb") as file:
        while max(ask.request.content_length or 0, file.tell()) <= limit:
            if not (chunk := await asyncio.wait_for(ask.request.content.readany(), BODY_SECONDS)):
                return digest.hexdigest()
            digest.update(chunk)
            await ask.blocking(file.write, chunk)
    raise Refusal(
        413, f"the archive is larger than {limit / 1e6:g} MB; http.max_upload_megabytes raises that"
    )


async def _check(ask: Ask, app: App) -> schemas.Findings:
    findings = await ask.server.tools.call(ToolWorker.check, app)
    return schemas.Findings.model_validate({"findings": findings})


async def _changed(ask: Ask, action: str, app: str, version: Version | None) -> None:
    log.info(
        action, extra={"fields": {"actor": ask.actor, "app": app, "version": version and version.version}}
    )
    await ask.server.catalog.settle(app)


async def _summary(ask: Ask, name: str) -> schemas.App:
    app = ask.server.apps.get(name)
    uploaded = app and version_of(app) and app.url.startswith("file:")
    return schemas.App(
        name=name,
        version=version_of(app),
        location=_public(app.url) if app and not uploaded else None,
        sip=ask.server.telephony.address(name),
        served=bool(app),
        about=await asyncio.to_thread(about, app.url) if app and ask.role == "admin" else "",
    )


def _version(version: Version) -> schemas.Version:
    return schemas.Version(
        version=version.version,
        created=timestamp(version.created),
        actor=version.actor,
        url=version.url and _public(version.url),
        sha256=version.sha256,
    )


def _public(url: str) -> str:
    return str(to_path(url)) if url.startswith("file:") else without_secrets(url)
