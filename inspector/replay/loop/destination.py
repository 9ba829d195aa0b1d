"""The model that the user chose for the built-in loop. Nothing here comes from a trace."""

import ipaddress
from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct

from inspector.host.errors import ThawpointError
from inspector.replay.profile import Profile

AGENT_MODULE = "inspector.replay.loop.agent"
KEY_VARIABLE = "THAWPOINT_LOOP_API_KEY"
REDACTION_VARIABLE = "THAWPOINT_LOOP_REDACTION"  # "secrets" turns off the redaction of personal data.
Provider = Literal["openai", "anthropic", "compatible"]
ADDRESSES: dict[Provider, str] = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com/v1",
}


class Destination(Struct, frozen=True, kw_only=True):
    provider: Provider = "openai"
    url: str = ""  # Of a compatible server.
    model: str = ""
    redact: bool = True  # If False, only secrets are removed from requests.

    @property
    def address(self) -> str:
        typed = self.url.strip().rstrip("/").removesuffix("/chat/completions")
        return ADDRESSES.get(self.provider, typed)

    @property
    def endpoint(self) -> str:
        return self.address + ("/messages" if self.provider == "anthropic" else "/chat/completions")

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.address).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def check_address(self) -> None:
        try:
            parts = urlsplit(self.address)
            whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            whole = False
        if not whole:
            raise ThawpointError("Enter the server's address, such as http://127.0.0.1:8080/v1.")
        if parts.username or parts.password or parts.query:
            raise ThawpointError("Leave keys and options out of the address. The key has a field of its own.")

    def where_data_goes(self) -> str:
        parts = urlsplit(self.address)
        where = " on this computer" if self.is_local else ", unencrypted" if parts.scheme == "http" else ""
        redaction = (
            "Private values are replaced by placeholders first; detection can miss some."
            if self.redact
            else "They are not redacted, apart from the keys and passwords that are detected."
        )
        return (
            "This run's prompt, messages, tool schemas and tool results, and your edits, "
            f"will go to {parts.netloc}{where}. {redaction}"
        )


def is_loop_profile(profile: Profile) -> bool:
    return AGENT_MODULE in profile.command
