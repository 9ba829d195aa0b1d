"""http.client and urllib3, and so urllib and requests, through a socket that leads to the conductor."""

from __future__ import annotations

import atexit
import functools
import io
import sys
from collections.abc import Iterator
from typing import Any, Callable

from .. import channel
from ..channel import Dialogue, Message
from . import tls, wire
from .relay import Failed, Relay

Refusal = Callable[[Any, Failed], BaseException]


def hook_http_client(client: Any) -> None:
    def refusal(_: Any, failure: Failed) -> BaseException:
        error = _timeout() if failure.kind == "ConnectTimeout" else failure.to_os_error()
        error = error or ConnectionRefusedError(str(failure))
        urllib = sys.modules.get("urllib.error")  # urllib wraps only what is raised while sending.
        return urllib.URLError(error) if urllib else error

    _hook_connect(client.HTTPConnection, refusal, None)
    if hasattr(client, "HTTPSConnection"):
        _hook_connect(client.HTTPSConnection, refusal, lambda connection: tls.describe(connection._context))


def hook_urllib3(module: Any) -> None:
    def refusal(connection: Any, failure: Failed) -> BaseException:
        if str(failure).startswith("[SSL") and (tls_error := failure.to_os_error()):
            return tls_error
        cls = module.ConnectTimeoutError if failure.kind == "ConnectTimeout" else module.NewConnectionError
        return cls(connection, str(failure))  # type: ignore[no-any-return]

    def trust(connection: Any) -> Message:
        described = tls.describe(connection.ssl_context)
        connection.is_verified = connection.cert_reqs not in ("CERT_NONE", 0)
        described.update(verify=connection.is_verified, hostname=connection.assert_hostname is not False)
        data = getattr(connection, "ca_cert_data", None)
        if connection.ca_certs or connection.ca_cert_dir or data:
            named = [tls.path(connection.ca_certs), tls.path(connection.ca_cert_dir), data]
            described["trusted"] = [*described.get("trusted", ()), named]
        if connection.cert_file:
            described["identity"] = [
                tls.path(connection.cert_file),
                tls.path(connection.key_file),
                connection.key_password,
            ]
        return described

    _hook_connect(module.HTTPConnection, refusal, None)
    _hook_connect(module.HTTPSConnection, refusal, trust)


def _hook_connect(cls: Any, refusal: Refusal, trust: Callable[[Any], Message] | None) -> None:
    real = cls.connect

    @functools.wraps(real)
    def connect(connection: Any) -> None:
        # A subclass that makes its own socket, as for SOCKS, goes its own way and meets the guard.
        if not channel.attached() or getattr(type(connection), "_new_conn", None) is not getattr(
            cls, "_new_conn", None
        ):
            real(connection)
        else:
            connection.sock = _Socket(connection, refusal, trust(connection) if trust else None)

    cls.connect = connect


def _timeout() -> OSError:
    error: OSError = sys.modules["socket"].timeout("timed out")
    return error


def _seconds(timeout: Any) -> float | None:
    return (
        timeout
        if timeout is None or isinstance(timeout, (int, float))
        else sys.modules["socket"].getdefaulttimeout()
    )


@functools.cache
def _get_readable_socket() -> Any:
    """Return a socket whose peer is closed, so that polling always reports it as readable."""
    readable, peer = sys.modules["socket"].socketpair()
    peer.close()
    atexit.register(readable.close)
    return readable


class _Socket:
    def __init__(self, connection: Any, refusal: Refusal, trust: Message | None) -> None:
        self._connection, self._refusal, self._trust = connection, refusal, trust
        self._parser = wire.RequestParser()
        self._connect_timeout = self._read_timeout = _seconds(connection.timeout)

    def sendall(self, data: bytes) -> None:
        self._parser.feed(data)

    def fileno(self) -> int:
        """Readable at once: botocore reads `100 Continue` without delay, and urllib3 reconnects for reuse."""
        return _get_readable_socket().fileno()  # type: ignore[no-any-return]

    def settimeout(self, timeout: Any) -> None:
        self._read_timeout = _seconds(timeout)

    def makefile(self, mode: str = "rb", buffering: int | None = None) -> io.BufferedIOBase:
        parser = self._parser
        # The conductor needs the whole request before it decides, so the body is asked for here.
        is_waiting = not parser.is_complete or buffering == 0
        if parser.expects_continue and is_waiting and "awaits_continue" not in parser.request:
            parser.request["awaits_continue"] = True
            return io.BytesIO(wire.CONTINUE_RESPONSE)
        self._parser = wire.RequestParser()
        return io.BufferedReader(_Reader(self, self._response(parser)))

    def close(self) -> None:
        """The response outlives its socket, and ends the exchange when it is closed."""

    def _request(self, parser: wire.RequestParser) -> tuple[Message, bytes]:
        connection, secure = self._connection, self._trust is not None
        host, port = connection._tunnel_host or connection.host, connection._tunnel_port or connection.port
        origin = wire.origin(secure, host, port)
        if not parser.is_complete:
            raise ConnectionAbortedError("the request is shorter than its Content-Length")
        request, body = {**parser.request, "url": parser.get_url(origin)}, parser.get_body()
        route: Message = {"tls": self._trust} if secure else {}
        if server_hostname := getattr(connection, "server_hostname", None):
            route["server_hostname"] = server_hostname
        if connection._tunnel_host or not request["url"].startswith(origin + "/"):
            secure_proxy = getattr(getattr(connection, "proxy", None), "scheme", "") == "https"
            route["proxy"] = wire.origin(secure_proxy, connection.host, connection.port)
            route["proxy_headers"] = list(connection._tunnel_headers.items())
        return {**request, "timeout": [self._connect_timeout, self._read_timeout], "route": route}, body

    def _response(self, parser: wire.RequestParser) -> Iterator[bytes]:
        relay = Relay(Dialogue(), *self._request(parser))
        try:
            framing = wire.ResponseFraming(relay.head())
            yield framing.head
            yield from map(framing.chunk, relay.chunks())
            yield framing.end
        except Failed as failure:  # A lost connection is the end of the bytes, as on a real socket.
            if failure.kind in ("ConnectError", "ConnectTimeout"):
                raise self._refusal(self._connection, failure) from None
            if failure.kind == "Timeout":
                raise _timeout() from None
            if error := failure.to_os_error():
                raise error from None
        finally:
            relay.close()


class _Reader(io.RawIOBase):
    def __init__(self, sock: _Socket, pieces: Any) -> None:
        self._sock = sock  # botocore sets a body's read timeout through this attribute of `socket.SocketIO`.
        self._pieces = pieces
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(next(filter(None, self._pieces), b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count

    def close(self) -> None:
        self._pieces.close()
        super().close()
