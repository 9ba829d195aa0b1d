"""httpx and httpx2, at their transports."""

from __future__ import annotations

import functools
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

from .. import channel
from ..channel import AsyncDialogue, Dialogue, Message
from . import tls, wire
from .relay import Failed, Relay

_ERRORS = {"Timeout": "ReadTimeout", "ConnectTimeout": "ConnectTimeout", "ConnectError": "ConnectError"}
# What h11, below httpx, accepts.
_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9a-zA-Z]+")
_HEADER_VALUE = re.compile(r"(?:[^\x00\s]+(?:[ \t]+[^\x00\s]+)*)?", re.ASCII)


def hook(httpx: Any) -> None:
    send, send_async = httpx.HTTPTransport.handle_request, httpx.AsyncHTTPTransport.handle_async_request

    @contextmanager
    def own_errors(relay: Relay) -> Iterator[None]:
        try:
            yield
        except Failed as failure:
            default_name = "ReadError" if failure.to_os_error() else "RemoteProtocolError"
            raise getattr(httpx, _ERRORS.get(str(failure.kind), default_name))(str(failure)) from None
        except BaseException:
            relay.close()
            raise

    class Body(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, relay: Relay) -> None:
            self.relay, self.close = relay, relay.close

        def __iter__(self) -> Iterator[bytes]:
            with own_errors(self.relay):
                yield from filter(None, self.relay.chunks())

        async def __aiter__(self) -> AsyncIterator[bytes]:
            with own_errors(self.relay):
                async for chunk in self.relay.chunks_async():
                    if chunk:
                        yield chunk

        async def aclose(self) -> None:
            self.relay.close()

    def response(relay: Relay, head: Message) -> Any:
        headers = [(name.encode(), value.encode("latin-1", "replace")) for name, value in head["headers"]]
        extensions = {
            "http_version": head["version"].encode(),
            "reason_phrase": head["reason"].encode("latin-1", "replace"),
        }
        return httpx.Response(head["status"], headers=headers, stream=Body(relay), extensions=extensions)

    @functools.wraps(send)
    def handle_request(transport: Any, request: Any) -> Any:
        if not channel.attached():
            return send(transport, request)
        chunks = list(request.stream)
        relay = Relay(Dialogue(), _describe_request(httpx, transport, request, chunks), b"".join(chunks))
        with own_errors(relay):
            return response(relay, relay.head())

    @functools.wraps(send_async)
    async def handle_async_request(transport: Any, request: Any) -> Any:
        if not channel.attached():
            return await send_async(transport, request)
        chunks = [chunk async for chunk in request.stream]
        relay = Relay(AsyncDialogue(), _describe_request(httpx, transport, request, chunks), b"".join(chunks))
        with own_errors(relay):
            return response(relay, await relay.head_async())

    httpx.HTTPTransport.handle_request = handle_request
    httpx.AsyncHTTPTransport.handle_async_request = handle_async_request


@functools.lru_cache(maxsize=512)
def _decode_header(header: tuple[bytes, bytes]) -> tuple[str, str]:
    """Raise ValueError for a header that h11 rejects."""
    name, value = header[0].decode("latin-1"), header[1].decode("latin-1")
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError(f"Illegal header name {header[0]!r}")
    if not _HEADER_VALUE.fullmatch(value):
        raise ValueError(f"Illegal header value {header[1]!r}")
    return name, value


def _get_headers(httpx: Any, request: Any, body_length: int) -> list[tuple[str, str]]:
    """Return the headers as h11 writes them, Host first, and reject the requests that it rejects."""
    try:
        headers = list(map(_decode_header, request.headers.raw))
        if (length := int(request.headers.get("content-length", body_length))) != body_length:
            raise ValueError(f"The body has {body_length} bytes, but Content-Length is {length}")
    except ValueError as error:
        raise httpx.LocalProtocolError(str(error)) from None
    if headers and headers[0][0] != "Host":
        headers.sort(key=lambda header: header[0].lower() != "host")
    return headers


def _describe_request(httpx: Any, transport: Any, request: Any, chunks: list[bytes]) -> Message:
    pool, url, extensions = transport._pool, request.url, request.extensions
    timeout = extensions.get("timeout", {})
    described = {
        "method": request.method,
        "url": str(url),
        "target": url.raw_path.decode(),
        "headers": _get_headers(httpx, request, sum(map(len, chunks))),
        "timeout": [timeout.get("connect"), timeout.get("read")],
        "route": {
            "socket": getattr(pool, "_uds", None),
            "local_address": getattr(pool, "_local_address", None),
            "server_hostname": extensions.get("sni_hostname"),
        },
    }
    if target := extensions.get("target"):
        described["target"] = target = target if isinstance(target, str) else target.decode("latin-1")
        origin = wire.origin(url.scheme == "https", url.host, url.port)
        described["url"] = f"{origin}/{target.removeprefix('/')}"
    if len(chunks) > 1 and "transfer-encoding" in request.headers:
        described["chunk_sizes"] = [len(chunk) for chunk in chunks if chunk]
    if request.url.scheme == "https":
        described["route"]["tls"] = tls.describe(getattr(pool, "_ssl_context", None))
    if proxy := getattr(pool, "_proxy_url", None):
        headers = [(name.decode(), value.decode()) for name, value in getattr(pool, "_proxy_headers", ())]
        described["route"].update(proxy=bytes(proxy).decode(), proxy_headers=headers)
    return described
