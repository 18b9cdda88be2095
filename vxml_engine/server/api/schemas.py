"""What the API takes and gives."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, model_validator

from vxml_engine.records.history import MAX_PAGE, Filter, moment

Limit = Annotated[int, Field(ge=1, le=MAX_PAGE)]
Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Reply(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Finding(Reply):
    file: str
    line: int | None
    severity: Literal["error", "warning"]
    message: str


class Findings(Reply):
    findings: list[Finding]


class Failure(Reply):
    error: str
    findings: list[Finding] = []
    """Of an app that was not deployed."""


# Apps.


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        or parts.port == 0
        or not url.isprintable()
        or " " in url
    ):
        raise ValueError("give an http or https URL")
    return url


class Registration(Request):
    url: Annotated[str, Field(max_length=2000), AfterValidator(_web_address)]
    """Of the app's start document."""


class DeployQuery(Request):
    dry_run: bool = False
    """Check the app, and deploy nothing."""
    force: bool = False
    """Deploy it even if the check finds errors."""


class Version(Reply):
    version: int
    created: Time
    actor: str
    url: str | None
    """Without its credentials and its query."""
    sha256: str | None


class Deployed(Findings):
    app: str
    version: int | None
    """Null after a dry run."""


class App(Reply):
    name: str
    version: int | None
    """The one that this node serves. Null for an app of the command line or the configuration."""
    location: str | None
    """Its start document, unless it was uploaded."""
    sip: str
    served: bool
    """False once it has been removed."""
    about: str
    """From its start document. Empty for the read-only token, which may not read an app's source."""


class AppVersions(App):
    versions: list[Version]
    """Newest first."""
    previous: int | None
    """The version that a rollback returns to."""


class Apps(Reply):
    apps: list[App]


# Calls.


class Call(Reply):
    id: str
    node: str
    app: str
    version: int | None
    direction: Literal["inbound", "outbound"]
    protocol: str
    """`sip`, `webrtc` or `text`."""
    caller: str
    callee: str
    started: Time
    duration: float
    """In seconds."""
    turns: int | None = None
    reason: str | None = None
    """Why it ended. Null while it is live."""
    error: str | None = None


class CallEvents(Call):
    events: list[dict[str, Any]] | None
    """Its timeline, masked. Null while it is live on another node."""


class LiveQuery(Request):
    limit: Limit = 200


class LiveCalls(Reply):
    calls: list[Call]
    total: int
    complete: bool
    """False while the database is out of reach, when only this node's calls are listed."""


class Selection(Request):
    app: str | None = None
    version: int | None = None
    reason: str | None = None
    caller: str | None = None
    callee: str | None = None
    since: str | None = None
    """An ISO 8601 date or time, in UTC unless it has a zone, or an age such as `12h` or `7d`."""
    until: str | None = None

    def filter(self) -> Filter:
        since, until = (moment(text) if text else None for text in (self.since, self.until))
        return Filter(self.app, self.version, self.reason, self.caller, self.callee, since, until)

    @model_validator(mode="after")
    def _makes_a_filter(self) -> Self:
        self.filter()
        return self


class HistoryQuery(Selection):
    limit: Limit = 50
    cursor: str | None = None
    """The `next` of the page before."""


class History(Reply):
    calls: list[Call]
    next: str | None


class ExportQuery(Selection):
    format: Literal["json", "csv"] = "json"
    """JSON has each call's events, and CSV has not."""


class Dialling(Request):
    app: str
    to: Annotated[str, Field(max_length=512)]
    """A `tel:` or `sip:` URI that the app's `allow_transfers` matches."""
    timeout: Annotated[float, Field(gt=0, le=180)] = 30
    """Seconds to let it ring."""
    aai: str | None = None
    """Sent with the call, as by `<transfer>`."""
    data: dict[str, JsonValue] = {}
    """The app reads it as `session.data`. It is neither sent nor stored."""


class Dialled(Reply):
    id: str
    outcome: Literal["answered", "busy", "noanswer", "failed", "repeated"]
    """With `repeated`, the key had been used, and `id` is the call that was placed then."""
    cause: str | None = None


# The server.


class Health(Reply):
    status: Literal["starting", "ok", "recovering", "draining"]
    calls: int


class Status(Health):
    node: str
    version: str
    capacity: int
    role: str
    """That of the request: `admin` or `read`."""


class IceServers(Reply):
    iceServers: list[dict[str, str]]


class ChangesQuery(Request):
    limit: Limit = 50
    before: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """The `id` that the page before ended with."""


class Change(Reply):
    id: int
    at: Time
    actor: str
    action: str
    subject: str
    detail: str


class Changes(Reply):
    changes: list[Change]


class SessionQuery(Request):
    caller: Annotated[str, Field(pattern=r"^\+?[0-9*#]{1,32}$")] | None = None
    """The number that the app sees the call come from."""
