"""Forwards a live response to the probe as it arrives, and keeps a copy for the recording."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from inspector.replay.conducting.wire_format import (
    add_response_body,
    build_head,
    get_body_length,
    store_response_head,
)
from inspector.replay.process import Message
from inspector.trace.content_coding import MAX_BODY_SIZE
from inspector.trace.events import Exchange, Failure
from inspector.trace.secrets import SecretMasker

if TYPE_CHECKING:
    import httpcore2

# A body with a Content-Length is buffered for this long. Most then reach the probe in one message, and are
# recorded completely even if the agent reads only the status.
_BUFFER_SECONDS = 0.1


def build_failure_message(failure: Failure) -> Message:
    return {"do": "raise", "error": {"type": failure.type, "message": failure.message}}


class ResponseRelay:
    """The agent sees the end of the response only after `complete`, so the call can be recorded first."""

    def __init__(
        self, exchange: Exchange, send: Callable[[Message, bytes], None], *, keeps_chunk_sizes: bool
    ) -> None:
        self._exchange, self._send, self._keeps_chunk_sizes = exchange, send, keeps_chunk_sizes
        self._received: list[bytes] = []
        self._pending: list[bytes] = []
        self._size = 0
        self.is_head_sent = False

    @property
    def has_pending_data(self) -> bool:
        return bool(self._pending)

    def read(
        self, response: "httpcore2.Response", *, is_held: bool, is_abandoned: Callable[[], bool]
    ) -> Failure | None:
        """Read `response`, forwarding nothing if `is_held`. Return a failure if it is too large to hold."""
        store_response_head(self._exchange, response)
        length = get_body_length(self._exchange)
        self._keeps_chunk_sizes &= length is None
        if length is None and not is_held:
            self._flush(more=True)
        elif length and not is_held and (stream := response.extensions.get("network_stream")):
            stream.call_later(_BUFFER_SECONDS, lambda: self._flush(more=True))
        for chunk in response.iter_stream():
            if is_abandoned():
                break
            self._size += len(chunk)
            if self._size <= MAX_BODY_SIZE:
                self._received.append(chunk)
            elif is_held:
                return Failure(f"The response is over {MAX_BODY_SIZE >> 20} MB.", "ConnectionLost")
            else:
                self._received.clear()
            self._pending.append(chunk)
            if self.is_head_sent and self._size != length:
                self._flush(more=True)
        return None

    def build_exchange(self, masker: SecretMasker) -> Exchange:
        """Return the exchange with the part of the body that has been received."""
        chunks = list(self._received)
        exchange = add_response_body(
            self._exchange, b"".join(chunks) if self._size <= MAX_BODY_SIZE else None, masker
        )
        if exchange.wire and self._keeps_chunk_sizes and len(chunks) > 1:
            exchange.wire.chunk_sizes = [len(chunk) for chunk in chunks]
        return exchange

    def complete(self, failure: Failure | None) -> None:
        if self._exchange.status:
            self._flush(more=failure is not None)
        if failure:
            self._send(build_failure_message(failure), b"")

    def _flush(self, *, more: bool) -> None:
        message = {"do": "chunk"} if self.is_head_sent else build_head(self._exchange)
        data, self._pending, self.is_head_sent = b"".join(self._pending), [], True
        self._send(message | {"more": more}, data)
