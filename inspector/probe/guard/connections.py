"""Sends on connections that are already open.

Permission to reach a peer belongs to the call that asked for it. A pooled connection outlives that call, so
every other call, and the code between calls, must ask before its first send.
"""

from __future__ import annotations

import functools
import sys
from contextlib import AbstractContextManager

from ..calls import parent_id
from .gate import (
    DATABASE_WRITE,
    MAIL_WRITE,
    OPEN_CONNECTION,
    Gate,
    is_granted,
    is_unguarded,
    one_action,
    replace,
    surround,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .gate import Function

_CLASSIFIED_CONNECT = "classified connect"

_SOCKET_METHODS = (
    *(f"socket:socket.{name}" for name in ("send", "sendall", "sendmsg", "sendfile")),
    *(f"ssl:SSLSocket.{name}" for name in ("send", "write")),
)
_TRANSPORT_METHODS = (
    "asyncio.selector_events:_SelectorSocketTransport.write",
    "asyncio.selector_events:_SelectorSocketTransport.writelines",
    "asyncio.selector_events:_SelectorDatagramTransport.sendto",
    "asyncio.proactor_events:_ProactorBaseWritePipeTransport.write",
    "asyncio.sslproto:_SSLProtocolTransport.write",
    "asyncio.sslproto:_SSLProtocolTransport.writelines",
    "uvloop.loop:UVStream.write",
    "uvloop.loop:UVStream.writelines",
    "uvloop.loop:UDPTransport.sendto",
    "uvloop.loop:_SSLProtocolTransport.write",
    "uvloop.loop:_SSLProtocolTransport.writelines",
)
_LOOP_METHODS = (
    "asyncio.selector_events:BaseSelectorEventLoop.sock_sendall",
    "asyncio.proactor_events:BaseProactorEventLoop.sock_sendall",
    "uvloop:Loop.sock_sendall",
)
# The guard classifies each statement, command or mail that these clients send.
_CLASSIFIED_CONNECTORS = (
    "pymysql.connections:Connection.connect",
    "asyncpg.connect_utils:_connect",
    "smtplib:SMTP.connect",
    "aiosmtplib.smtp:SMTP.connect",
    *(
        f"{package}.connection:{name}._connect"
        for package in ("redis", "redis.asyncio", "valkey", "valkey.asyncio")
        for name in ("Connection", "UnixDomainSocketConnection")
    ),
)
# These only end a session, which a pool does at exit.
_CLOSERS = (
    "pymysql.connections:Connection.close",
    "asyncpg.connection:Connection.close",
    "asyncpg.connection:Connection.terminate",
    "smtplib:SMTP.quit",
)


class OpenConnections:
    """The peers that the agent has connected to, and the calls that may send to each.

    A peer is a port, a socket path or the name of a native driver. A host is not part of it, since the
    agent connects by name and the socket reports a number.
    """

    def __init__(self, gate: Gate, *, is_replay: bool) -> None:
        self._gate = gate
        self._is_replay = is_replay
        self._call_ids_by_peer: dict[object, set[int | None]] = {}

    def install_hooks(self) -> None:
        for target in _SOCKET_METHODS:
            replace(target, self._wrap_socket_method)
        for target in _TRANSPORT_METHODS:
            replace(target, self._wrap_transport_method)
        for target in _LOOP_METHODS:
            replace(target, self._wrap_loop_method)
        for target in _CLASSIFIED_CONNECTORS:
            surround(target, lambda *_, **__: classify_connections())
        for target in _CLOSERS:
            surround(target, lambda *_, **__: one_action(OPEN_CONNECTION, granted=True))

    def register(self, address: object) -> None:
        """Record that the current call was permitted to connect to `address`."""
        # A recording runs everything, and a classified client asks before each of its writes.
        if not is_unguarded() and (self._is_replay or not is_granted(_CLASSIFIED_CONNECT)):
            self._call_ids_by_peer.setdefault(_get_peer(address), set()).add(parent_id())

    def check_send(self, address: object) -> None:
        """Ask before the current call's first send to `address`. Raises PermissionError on a refusal."""
        call_ids = self._call_ids_by_peer.get(_get_peer(address))
        if call_ids is None or parent_id() in call_ids or is_granted(OPEN_CONNECTION):
            return
        if not is_granted(DATABASE_WRITE) and not is_granted(MAIL_WRITE):
            peer = ":".join(map(str, address[:2])) if isinstance(address, tuple) else address
            self._gate.ask(OPEN_CONNECTION, f"send on the connection to {peer}")
        call_ids.add(parent_id())

    def _check_socket(self, connection: Any) -> None:
        try:
            address = connection.getpeername()
        except OSError:  # It is not connected, which the send will report.
            return
        self.check_send(address)

    def _wrap_socket_method(self, send: Function) -> Function:
        @functools.wraps(send)
        def checked_send(connection: Any, *arguments: Any, **options: Any) -> Any:
            # An event loop flushes its buffers outside of any call; the transport's `write` was checked.
            caller = sys._getframe().f_back
            if self._call_ids_by_peer and not (
                caller and caller.f_globals.get("__name__") == "asyncio.selector_events"
            ):
                self._check_socket(connection)
            return send(connection, *arguments, **options)

        return checked_send

    def _wrap_transport_method(self, write: Function) -> Function:
        @functools.wraps(write)
        def checked_write(transport: Any, *arguments: Any, **options: Any) -> Any:
            # TLS is checked at the transport that takes the plain text.
            if (
                self._call_ids_by_peer
                and not transport.is_closing()
                and type(transport.get_protocol()).__name__ != "SSLProtocol"
            ):
                self.check_send(transport.get_extra_info("peername"))
            return write(transport, *arguments, **options)

        return checked_write

    def _wrap_loop_method(self, send: Function) -> Function:
        @functools.wraps(send)
        def checked_send(loop: Any, sock: Any, data: Any) -> Any:
            self._check_socket(sock)
            return send(loop, sock, data)

        return checked_send


def classify_connections() -> AbstractContextManager[None]:
    """Connections that open inside belong to a client whose writes are asked about one by one."""
    return one_action(_CLASSIFIED_CONNECT, granted=True)


def _get_peer(address: object) -> object:
    if isinstance(address, tuple):
        return int(address[1]) if str(address[1]).isdigit() else address[1]
    return bytes(address).decode(errors="replace") if isinstance(address, (bytes, bytearray)) else address
