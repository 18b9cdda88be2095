"""Who a simulated caller is, and when they call."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from datetime import datetime

from vxml_engine.interpreter.channel import Connection

NAMES = ("from", "to", "header", "aai", "date")


@dataclass(frozen=True, slots=True)
class Circumstances:
    connection: Connection = Connection()
    now: datetime | None = None

    def but(self, name: str, text: str) -> Circumstances:
        """With one of `NAMES` set. Raises `ValueError`, showing the right form."""
        connection = self.connection
        match name:
            case "date":
                return replace(self, now=_moment(text))
            case "from":
                connection = replace(connection, remote_uri=_uri(text))
            case "to":
                connection = replace(connection, local_uri=_uri(text))
            case "aai":
                connection = replace(connection, aai=text)
            case "header":
                if not (header := re.fullmatch(r"([\w.-]+) ?: ?(.*)", text)):
                    raise ValueError("expected a header such as X-Account: 1234")
                headers = connection.details.get("headers", {}) | {header[1].lower(): header[2]}
                connection = replace(connection, protocol="sip", version="2.0", details={"headers": headers})
        return replace(self, connection=connection)


def _uri(text: str) -> str:
    if re.fullmatch(r"[a-zA-Z]+:\S+", text):
        return text
    if not re.fullmatch(r"\+?[\d*#]+", number := re.sub(r"[-.() ]", "", text)):
        raise ValueError("expected a number such as +12025550123, or a URI such as sip:ann@example.com")
    return f"tel:{number}"


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text if ":" in text else f"{text}T12:00")
        moment.timestamp()  # Not every year has one.
        return moment
    except (ValueError, OverflowError, OSError):
        raise ValueError("expected a date such as 2027-03-14, or 2027-03-14 17:30") from None
