"""aiohttp, through an asyncio transport that leads to the conductor."""

from __future__ import annotations

import functools
import sys
from typing import Any

from .. import channel
from ..channel import AsyncDialogue, Message
from . import tls, wire
from .relay import Failed, Relay


def hook(connector: Any) -> None:
    import asyncio

    real = connector.TCPConnector._create_connection

    class Transport(asyncio.Transport):
        def __init__(self, protocol: Any, request: Any, details: Message) -> None:
            super().__init__()
            self._protocol, self._request, self._details = protocol, request, details
            self._parser = wire.RequestParser()
            self._task: asyncio.Future[None] | None = None
            self._closed = False
            self._close_error: OSError | None = None

        def write(self, data: Any) -> None:
            parser = self._parser
            if parser.is_complete:
                return
            parser.feed(data)
            if parser.expects_continue and "awaits_continue" not in parser.request:
                parser.request["awaits_continue"] = True
                self._protocol._loop.call_soon(self._protocol.data_received, wire.CONTINUE_RESPONSE)
            if parser.is_complete:
                url = self._request.url
                origin = wire.origin(url.scheme == "https", url.raw_host, url.port)
                request = {**parser.request, "url": parser.get_url(origin), **self._details}
                relay = Relay(AsyncDialogue(), request, parser.get_body())
                self._task = asyncio.ensure_future(self._respond(relay))
                self._task.add_done_callback(lambda _: relay.close())

        async def _respond(self, relay: Relay) -> None:
            try:
                framing = wire.ResponseFraming(await relay.head_async())
                self._protocol.data_received(framing.head)
                async for chunk in relay.chunks_async():
                    self._protocol.data_received(framing.chunk(chunk))
                    await asyncio.sleep(0)  # aiohttp drops what is unread when a stream breaks.
                self._protocol.data_received(framing.end)
            except Failed as failure:
                await asyncio.sleep(0.01)
                self._fail(failure)
            self.close()

        def _fail(self, failure: Failed) -> None:
            aiohttp = sys.modules["aiohttp"]
            if failure.kind in ("Timeout", "ConnectTimeout"):
                error = aiohttp.ServerTimeoutError(str(failure))
                self._protocol.set_exception(error)
                if self._protocol._payload is not None:
                    self._protocol._payload.set_exception(error)
            elif failure.kind == "ConnectError":
                error = failure.to_os_error() or ConnectionRefusedError(111, str(failure))
                error_class = {
                    "SSLCertVerificationError": aiohttp.ClientConnectorCertificateError,
                    "SSLError": aiohttp.ClientConnectorSSLError,
                    "gaierror": getattr(aiohttp, "ClientConnectorDNSError", aiohttp.ClientConnectorError),
                }.get(type(error).__name__, aiohttp.ClientConnectorError)
                self._protocol.set_exception(error_class(self._request.connection_key, error))
            else:
                self._close_error = failure.to_os_error()

        def close(self) -> None:
            if not self._closed:
                self._closed = True
                if self._task:
                    self._task.cancel()
                if not self._protocol._loop.is_closed():
                    self._protocol._loop.call_soon(self._protocol.connection_lost, self._close_error)

        abort = close

        def is_closing(self) -> bool:
            return self._closed

        def get_write_buffer_size(self) -> int:
            return 0

        def pause_reading(self) -> None:
            """The conductor does not wait for a slow reader."""

        resume_reading = pause_reading

    @functools.wraps(real)
    async def create_connection(pool: Any, request: Any, traces: Any, timeout: Any) -> Any:
        if not channel.attached() or "upgrade" in request.headers:  # A WebSocket is for the guard.
            return await real(pool, request, traces, timeout)
        route: Message = {"tls": tls.describe(pool._get_ssl_context(request))} if request.is_ssl() else {}
        if server_hostname := getattr(request, "server_hostname", None):
            route["server_hostname"] = server_hostname
        if request.proxy:
            route.update(proxy=str(request.proxy), proxy_headers=_apply_proxy_headers(request))
        protocol = pool._factory()
        protocol.force_close()  # The transport serves one request, so it must not return to the pool.
        details = {"timeout": [timeout.sock_connect, None], "route": route}  # aiohttp times its own reads.
        protocol.connection_made(Transport(protocol, request, details))
        return protocol

    connector.TCPConnector._create_connection = create_connection


def _apply_proxy_headers(request: Any) -> list[tuple[str, str]]:
    """Return the headers for CONNECT. A forwarded request carries the proxy's credentials itself."""
    auth = request.proxy_auth or sys.modules["aiohttp"].BasicAuth.from_url(request.proxy)
    login = [("Proxy-Authorization", auth.encode())] if auth else []
    if request.is_ssl():
        return [*(request.proxy_headers or {}).items(), *login]
    request.headers.update(login)
    return []
