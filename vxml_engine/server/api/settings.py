"""The `[http]` table of the configuration."""

from __future__ import annotations

from ipaddress import ip_address
from typing import Annotated, Self

from pydantic import Field, SecretStr, model_validator

from vxml_engine.sip.settings import ListenAddress, Section
from vxml_engine.sip.uri import split_host

Token = Annotated[SecretStr, Field(min_length=1)]
Origin = Annotated[str, Field(pattern=r"^https?://[^/\s]+/?$")]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class HttpSettings(Section):
    listen: ListenAddress = "127.0.0.1:8080"
    admin_token: Token | None = None
    read_token: Token | None = None
    origins: tuple[Origin, ...] = ()
    """Where a reverse proxy publishes this server, such as `https://ivr.example.com`."""
    certificate: str | None = None
    key: str | None = None
    max_upload_megabytes: float = Field(default=100, gt=0, le=900)

    @property
    def on_loopback(self) -> bool:
        return is_loopback(split_host(self.listen)[0])

    @property
    def max_upload_bytes(self) -> int:
        return int(self.max_upload_megabytes * 1e6)

    @model_validator(mode="after")
    def _is_guarded(self) -> Self:
        if (self.read_token or self.origins) and not self.admin_token:
            raise ValueError("read_token and origins need an admin_token too")
        if self.read_token and self.read_token == self.admin_token:
            raise ValueError("read_token must differ from admin_token")
        if self.key and not self.certificate:
            raise ValueError("key needs a certificate")
        return self
