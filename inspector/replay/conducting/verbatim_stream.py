"""A network backend for httpcore2 that writes a serialized request unchanged.

httpcore2 provides connection pooling, proxies, TLS and response parsing. Its serializer moves the Host
header and cannot wait for `100 Continue`, so it is given a placeholder request, which the stream replaces.
"""

import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NamedTuple

import httpcore2

_CONTINUE_TIMEOUT_SECONDS = 1.0  # As in botocore.
_STATUS_PREFIX_LENGTH = len(b"HTTP/1.1 100")


class SerializedRequest(NamedTuple):
    head: bytes
    body: bytes  # With its chunked framing, if any.
    awaits_continue: bool


# Replaces the next request, other than a proxy CONNECT, that the current thread writes.
pending_request: ContextVar[SerializedRequest | None] = ContextVar("pending_request", default=None)


class VerbatimStream(httpcore2.NetworkStream):
    def __init__(self, stream: httpcore2.NetworkStream) -> None:
        self._stream = stream
        self._unread = b""
        self._is_reusable = True
        self._timer: tuple[float, Callable[[], None]] | None = None

    def call_later(self, delay_seconds: float, callback: Callable[[], None]) -> None:
        """Run `callback` inside `read` if the current response is incomplete after `delay_seconds`."""
        self._timer = time.monotonic() + delay_seconds, callback

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        request = pending_request.get()
        if request is None or not buffer or buffer.startswith(b"CONNECT "):
            self._stream.write(buffer, timeout)
            return
        pending_request.set(None)
        self._timer = None
        if not request.awaits_continue:
            self._stream.write(request.head + request.body, timeout)
            return
        self._stream.write(request.head, timeout)
        self._is_reusable = self._wait_for_continue()
        if self._is_reusable:
            self._stream.write(request.body, timeout)

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if self._unread:
            data, self._unread = self._unread, b""
            return data
        if self._timer:
            deadline, callback = self._timer
            remaining_seconds = deadline - time.monotonic()
            if remaining_seconds > 0 and (timeout is None or remaining_seconds < timeout):
                with suppress(httpcore2.ReadTimeout):
                    return self._stream.read(max_bytes, remaining_seconds)
                timeout = timeout and timeout - remaining_seconds
            self._timer = None
            callback()
        return self._stream.read(max_bytes, timeout)

    def close(self) -> None:
        self._stream.close()

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        return VerbatimStream(self._stream.start_tls(ssl_context, server_hostname, timeout))

    def get_extra_info(self, info: str) -> Any:
        if info == "is_readable" and not self._is_reusable:  # The pool closes a readable idle connection.
            return True
        return self._stream.get_extra_info(info)

    def _wait_for_continue(self) -> bool:
        """Return False if the server sent a final status or disconnected, so the body must not be sent."""
        with suppress(httpcore2.ReadTimeout):
            while len(self._unread) < _STATUS_PREFIX_LENGTH:
                if not (data := self._stream.read(1 << 12, _CONTINUE_TIMEOUT_SECONDS)):
                    return False
                self._unread += data
            return self._unread.partition(b" ")[2].startswith(b"1")
        return True


class VerbatimBackend(httpcore2.SyncBackend):
    def connect_tcp(self, *args: Any, **kwargs: Any) -> httpcore2.NetworkStream:
        return VerbatimStream(super().connect_tcp(*args, **kwargs))

    def connect_unix_socket(self, *args: Any, **kwargs: Any) -> httpcore2.NetworkStream:
        return VerbatimStream(super().connect_unix_socket(*args, **kwargs))
