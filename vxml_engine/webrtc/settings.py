"""The `[webrtc]` table of the configuration."""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, IPvAnyAddress, SecretStr, model_validator

_SERVER = r"[^\s:?/@]+(:\d{1,5})?"


class WebRtcSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    addresses: tuple[IPvAnyAddress, ...] = ()
    """Where a call's UDP port is opened. By default, on each address of the machine."""
    advertise: IPvAnyAddress | None = None
    """The public address of a NAT that forwards every port unchanged, as a cloud's does."""
    stun: Annotated[str, Field(pattern=rf"^stun:{_SERVER}$")] | None = None
    turn: Annotated[str, Field(pattern=rf"^turns?:{_SERVER}(\?transport=(udp|tcp))?$")] | None = None
    turn_username: str | None = None
    turn_password: SecretStr | None = None

    @model_validator(mode="after")
    def _turn_has_credentials(self) -> Self:
        if self.turn and not (self.turn_username and self.turn_password):
            raise ValueError("turn needs turn_username and turn_password")
        return self

    def ice_servers(self) -> list[dict[str, Any]]:
        """As `RTCPeerConnection` takes them."""
        servers: list[dict[str, Any]] = [{"urls": self.stun}] if self.stun else []
        if self.turn and self.turn_password:
            password = self.turn_password.get_secret_value()
            servers.append({"urls": self.turn, "username": self.turn_username, "credential": password})
        return servers
