"""One request's dialogue with the conductor, whichever client made it."""

from __future__ import annotations

import re
import sys
from collections.abc import AsyncIterator, Iterator
from typing import Any

from ..calls import parent_id
from ..channel import AsyncDialogue, Dialogue, Message
from ..finder import hook_tools
from .wire import split_chunks

_OS_ERROR = re.compile(r"\[(?:Errno|WinError) (-?\d+)\] (.*)")


class Failed(Exception):
    """The exchange broke. Each client's hook raises its own error for `kind`."""

    def __init__(self, failure: Message) -> None:
        super().__init__(failure.get("message", ""))
        self.kind = failure.get("type")

    def to_os_error(self) -> OSError | None:
        """Return the socket or TLS error that the message describes. None stands for any other failure."""
        message = str(self)
        if message.startswith("[SSL") and (ssl := sys.modules.get("ssl")):
            is_certificate_error = "CERTIFICATE_VERIFY_FAILED" in message
            error_class = ssl.SSLCertVerificationError if is_certificate_error else ssl.SSLError
            return error_class(ssl.SSL_ERROR_SSL, message)  # type: ignore[no-any-return]
        if match := _OS_ERROR.match(message):
            error_class = sys.modules["socket"].gaierror if int(match[1]) < 0 else OSError
            return error_class(int(match[1]), match[2])
        return None


class Relay:
    """Ask for the head, then for the body's chunks. `close` says that the agent has stopped listening."""

    def __init__(self, dialogue: Dialogue, request: Message, body: bytes) -> None:
        self._dialogue = dialogue
        self._last: Message = {"more": True}
        dialogue.tell({"t": "http", "parent": parent_id(), **request}, body)

    def head(self) -> Message:
        while not self._take(self._dialogue.hear()):
            pass
        return self._last

    def chunks(self) -> Iterator[bytes]:
        yield from self._split_first_blob()
        while self._last["more"]:
            yield self.head()["blob"]

    async def head_async(self) -> Message:
        assert isinstance(self._dialogue, AsyncDialogue)
        while not self._take(await self._dialogue.heard()):
            pass
        return self._last

    async def chunks_async(self) -> AsyncIterator[bytes]:
        for chunk in self._split_first_blob():
            yield chunk
        while self._last["more"]:
            yield (await self.head_async())["blob"]

    def close(self) -> None:
        if self._last["more"]:
            self._last = {"more": False, "blob": b""}
            self._dialogue.tell({"t": "abandon"})
        self._dialogue.close()

    def _split_first_blob(self) -> list[bytes]:
        return split_chunks(self._last["blob"], self._last.get("chunk_sizes", []))

    def _take(self, message: dict[str, Any]) -> bool:
        if message["do"] == "hook":
            self._dialogue.tell({"t": "hooked", **hook_tools(message["names"])})
            return False
        self._last = {"more": False, **message}
        if not self._last["more"]:
            self._dialogue.close()
        if message["do"] == "raise":
            raise Failed(message["error"])
        return True
