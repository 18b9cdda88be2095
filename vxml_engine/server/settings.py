"""Every setting of the server. `docs/configuration.md` explains them."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_data_path
from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from vxml_engine.document.dialects import standard_value
from vxml_engine.events import Event
from vxml_engine.interpreter.properties import DEFAULTS
from vxml_engine.interpreter.settings import App
from vxml_engine.records.settings import RecordsSettings
from vxml_engine.server.api.settings import HttpSettings
from vxml_engine.sip.settings import Section, SipSettings
from vxml_engine.speech.settings import SpeechSettings, default_models
from vxml_engine.webrtc.settings import WebRtcSettings
from vxml_engine.workers.pool import cores

CALLS_A_WORKER = 1500


def _half_the_cores() -> int:
    return min(max(1, cores() // 2), 16)


def _port_range(ports: tuple[int, int]) -> tuple[int, int]:
    if not 0 < ports[0] + ports[0] % 2 < ports[1] < 65536:
        raise ValueError("give the first and the last port, with an even one and the next between them")
    return ports


def _as_written(table: Any, prefix: str = "") -> Any:
    """Properties are text, and TOML reads a name with dots as tables within tables."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, dict):
            flat |= _as_written(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = str(value).lower() if isinstance(value, int | float) else value
    return flat


def _usable(properties: dict[str, str]) -> dict[str, str]:
    """They are read as in a document, and a wrong one would end every call."""
    properties = {name: standard_value("property", name, text) for name, text in properties.items()}
    try:
        for name, text in properties.items():
            DEFAULTS.overridden(name, text)
    except Event as event:
        raise ValueError(event.cause) from None
    return properties


Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Texts = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
]


class MediaSettings(Section):
    ports: Annotated[tuple[int, int], AfterValidator(_port_range)] = (16384, 32767)
    timeout: Seconds = 60


class Engines(Section):
    recognizers: dict[str, str] = Field(default={})
    synthesizers: dict[str, str] = Field(default={})


class SpeechSection(Engines):
    models: Path = Field(default_factory=default_models)
    workers: int = Field(default_factory=_half_the_cores, ge=1)


class AppSettings(Section):
    """The fields of `App`."""

    allow_hosts: Texts = ()
    allow_transfers: Texts = ()
    properties: Annotated[dict[str, str], BeforeValidator(_as_written), AfterValidator(_usable)] = Field(
        default={}
    )
    session: dict[str, JsonValue] = Field(default={})
    rewrites: dict[str, str] = Field(default={})
    safe_fields: Texts = ()
    ca_file: str | None = None
    client_certificate: str | None = None
    client_key: str | None = None
    proxy: str | None = Field(default=None, repr=False)


class AppSection(AppSettings, Engines):
    location: str | None = None


class Config(Section):
    data: Path = Field(default_factory=lambda: user_data_path("vxml-engine", appauthor=False))
    node: str | None = None
    workers: int = Field(default_factory=_half_the_cores, ge=1, le=256)
    max_calls: int | None = Field(default=None, ge=1)
    max_call_seconds: Seconds = 4 * 3600
    drain_seconds: Seconds = 600
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(lambda level: str(level).lower())
    ] = "info"
    http: HttpSettings = HttpSettings()
    sip: SipSettings = SipSettings()
    webrtc: WebRtcSettings = WebRtcSettings()
    media: MediaSettings = MediaSettings()
    speech: SpeechSection = Field(default_factory=SpeechSection)
    records: RecordsSettings = Field(default_factory=RecordsSettings.model_construct)
    defaults: AppSettings = AppSettings()
    apps: dict[str, AppSection] = Field(default={})

    @property
    def capacity(self) -> int:
        return self.max_calls or CALLS_A_WORKER * self.workers

    def app(self, name: str, url: str) -> App:
        """An app's own lists and tables add to those of `defaults`, and its other settings replace them."""
        own = self.apps.get(name, self.defaults)
        values = {field: merge(default, getattr(own, field)) for field, default in self.defaults}
        return App(name, url, **values)

    def speech_for(self, app: str | None = None) -> SpeechSettings:
        settings = SpeechSettings(models=self.speech.models)
        for engines in filter(None, (self.speech, self.apps.get(app or ""))):
            settings = settings.overridden(engines.recognizers, engines.synthesizers)
        return settings


def merge(under: Any, over: Any) -> Any:
    """Tables are merged and tuples are joined; otherwise `over` wins, if it is set."""
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: merge(under.get(key), value) for key, value in over.items() if value is not None}
    if isinstance(over, tuple):
        return tuple(dict.fromkeys((*([under] if isinstance(under, str) else under or ()), *over)))
    if isinstance(over, dict):
        return merge({}, over) if under is None else under
    return under if over is None else over
