"""The `[sip]` section of the configuration."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    IPvAnyAddress,
    IPvAnyNetwork,
    SecretStr,
    model_validator,
)

from vxml_engine.media.parameters import CodecName
from vxml_engine.sip.digest import Credentials
from vxml_engine.sip.uri import Uri, split_host

# What the protocol itself depends on, and so what no setting may replace.
_OWN_HEADERS = re.compile(
    r"via|from|to|call-id|cseq|contact|max-forwards|(record-)?route|content-.*|refer-to|replaces|.", re.I
)


def _listen_address(text: str) -> str:
    split_host(text)
    return text


def _uri(text: str) -> str:
    if not Uri.parse(text).host:
        raise ValueError(f"{text!r} names no host")
    return text


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]+", name, re.ASCII) or _OWN_HEADERS.fullmatch(name):
        raise ValueError(f"{name!r} is not a header that a transfer can carry")
    return name


ListenAddress = Annotated[str, AfterValidator(_listen_address)]
ListenAddresses = Annotated[
    tuple[ListenAddress, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
]
UriText = Annotated[str, AfterValidator(_uri)]
HeaderName = Annotated[str, AfterValidator(_header_name)]
OneLine = Annotated[str, Field(pattern=r"^[^\x00-\x1f]*$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Tls(Section):
    listen: ListenAddresses = ()
    certificate: str | None = None
    key: str | None = None
    ca_file: str | None = None
    """What verifies the servers that we connect to, in place of the system's authorities."""


class Trunk(Section):
    """A provider or a PBX: numbers leave by it, and its calls are let in."""

    uri: UriText
    """Such as `sip:pbx.example.com;transport=tcp`."""
    proxy: UriText | None = None
    username: OneLine | None = None
    auth_username: OneLine | None = None
    password: SecretStr | None = None
    caller_id: OneLine | None = None
    numbers: tuple[str, ...] = ("*",)
    """Globs of the numbers and extensions that leave by this trunk."""
    registration: bool = False
    expires: int = Field(default=300, ge=10)
    srtp: bool = False
    """Offer SRTP on the calls that leave by it."""

    @model_validator(mode="after")
    def _check(self) -> Trunk:
        if (self.registration or self.password) and not self.username:
            raise ValueError("a trunk with a password or a registration needs a username")
        return self

    @property
    def credentials(self) -> Credentials | None:
        username = self.auth_username or self.username
        return Credentials(username, self.password.get_secret_value()) if username and self.password else None


class Fallback(Section):
    """What a caller gets when the app cannot start: another app, or else a prompt and then a transfer."""

    app: str | None = None
    prompt: str | None = None
    destination: str | None = None


class Limits(Section):
    invites_per_second: int = Field(default=500, ge=1)
    """New calls from one address."""
    pending_per_peer: int = Field(default=500, ge=1)
    """Its calls that have not been acknowledged yet."""
    connections_per_peer: int = Field(default=64, ge=1)
    connections: int = Field(default=512, ge=1)
    idle_seconds: float = Field(default=120, gt=0)
    """After this, a silent connection that carries no call is closed."""


class SipSettings(Section):
    listen: ListenAddresses = ("127.0.0.1:5060",)
    """Each takes UDP and TCP."""
    tls: Tls = Tls()
    advertise: IPvAnyAddress | None = None
    """Behind NAT, the public address."""
    local_networks: tuple[IPvAnyNetwork, ...] = ()
    """Peers on our side of the NAT, which are not given the advertised address."""
    peers: tuple[IPvAnyNetwork, ...] = ()
    """Who may call without a password."""
    users: dict[str, SecretStr] = {}
    realm: OneLine = "vxml"
    trunks: dict[str, Trunk] = {}
    routes: dict[str, str] = {}
    """Globs of dialled numbers, and the app that each reaches. The first match wins."""
    fallback: Fallback = Fallback()
    transfer_headers: dict[HeaderName, OneLine] = {}
    forward_headers: tuple[HeaderName, ...] = ()
    """Headers of the caller's INVITE that go along with a transfer."""
    transfer_parameters: tuple[str, ...] = ()
    """URI parameters that a destination may have, besides those that cannot change where it leads."""
    codecs: tuple[CodecName, ...] = Field(default=("PCMU", "PCMA", "G722"), min_length=1)
    srtp: Literal["optional", "required"] = "optional"
    limits: Limits = Limits()
    trace: bool = False
