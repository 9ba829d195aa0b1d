"""Sockets, name look-ups and mail."""

from __future__ import annotations

import functools
import os
from contextlib import AbstractContextManager, suppress

from .connections import OpenConnections
from .gate import CONNECTION, MAIL_WRITE, Gate, one_action, replace, surround, unguarded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .gate import Function, Listeners

_LOCAL_NAMES = ("", "localhost", "<broadcast>")


def watch(gate: Gate, connections: OpenConnections) -> Listeners:
    network = _Network(gate, connections)
    replace("socket:getaddrinfo", network.remembering)
    for name in ("socket:create_connection", "socket:getfqdn"):
        surround(name, lambda *_, **__: one_action(CONNECTION))
    surround("socket:socketpair", lambda *_, **__: unguarded())  # Windows makes a pair by connecting.
    replace("socket:socket", _outlast_seal)
    # These resolve a host name before they raise their audit event.
    for method in ("connect", "connect_ex", "sendto"):
        gate.guard(f"socket:socket.{method}", CONNECTION, lambda *call: network.destination(call[-1]))
    replace("asyncio.base_events:BaseEventLoop.getaddrinfo", network.asking_on_the_task)
    for method in ("sock_connect", "sock_sendto"):
        surround(f"asyncio.proactor_events:BaseProactorEventLoop.{method}", network.guard_proactor_call)
    gate.guard("smtplib:SMTP.sendmail", MAIL_WRITE, _describe_mail)
    gate.guard("smtplib:SMTP.data", MAIL_WRITE, lambda _, msg: text_of(msg))
    gate.guard("aiosmtplib.smtp:SMTP.data", MAIL_WRITE, lambda _, message, **__: text_of(message))
    return {
        "socket.connect": network.reach,
        "socket.sendto": network.reach,
        "socket.sendmsg": network.reach,
        "socket.bind": network.bind,
        "socket.getaddrinfo": network.look_up,
        "socket.gethostbyname": network.look_up,
        "socket.gethostbyaddr": network.look_up_name,
        "socket.getnameinfo": lambda address: network.look_up_name(address[0]),
        "syslog.syslog": lambda _, message: gate.ask(CONNECTION, f"the system log: {message}"),
    }


def text_of(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, (bytes, bytearray)) else str(value)


def address_text(address: object) -> str:
    if isinstance(address, tuple):
        return ":".join(text_of(part) for part in address[:2] if part is not None)
    return text_of(address)


def needs_dns(host: object) -> bool:
    return not _is_this_computer(host) and not _is_numeric(text_of(host))


class _Network:
    def __init__(self, gate: Gate, connections: OpenConnections) -> None:
        self._gate = gate
        self._connections = connections
        # A permitted look-up pays for the connection that follows it, on whichever thread that is.
        self._paid_addresses: set[tuple[object, ...]] = set()
        self._paid_look_ups: list[object] = []

    def destination(self, address: object) -> str | None:
        if isinstance(address, tuple) and address[:2] in self._paid_addresses:
            return None
        return address_text(address)

    def reach(self, _socket: object, address: object) -> None:
        if isinstance(address, tuple) and address[:2] in self._paid_addresses:
            self._paid_addresses.discard(address[:2])
        elif address is not None:
            self._gate.ask(CONNECTION, address_text(address))
        else:
            return
        self._connections.register(address)

    def guard_proactor_call(
        self, _loop: object, socket: object, *arguments: object
    ) -> AbstractContextManager[None]:
        """The proactor connects without an audit event."""
        self.reach(socket, arguments[-1])
        return one_action(CONNECTION, granted=True)

    def bind(self, _socket: object, address: object) -> None:
        """Libraries bind to any free port to learn whether IPv6 works."""
        if not isinstance(address, tuple) or address[1]:
            self._gate.ask(CONNECTION, f"listening on {address_text(address)}")

    def look_up(self, host: object, port: object = None, *_: object) -> None:
        if needs_dns(host) and host not in self._paid_look_ups:
            self._gate.ask(CONNECTION, address_text((host, port)))

    def look_up_name(self, host: object) -> None:
        if not _is_this_computer(host):
            self._gate.ask(CONNECTION, f"a look-up of {text_of(host)}")

    def remembering(self, getaddrinfo: Function) -> Function:
        @functools.wraps(getaddrinfo)
        def resolve(host: object, *arguments: Any, **options: Any) -> Any:
            found = getaddrinfo(host, *arguments, **options)
            if needs_dns(host):
                self._paid_addresses.update(entry[4][:2] for entry in found)
            return found

        return resolve

    def asking_on_the_task(self, getaddrinfo: Function) -> Function:
        """asyncio resolves on a worker thread, which does not know what call it is working for."""

        @functools.wraps(getaddrinfo)
        async def resolve(loop: object, host: object, port: object, **options: Any) -> Any:
            if needs_dns(host):
                self._gate.ask(CONNECTION, address_text((host, port)))
            self._paid_look_ups.append(host)
            try:
                return await getaddrinfo(loop, host, port, **options)
            finally:
                self._paid_look_ups.remove(host)

        return resolve


def _outlast_seal(socket_class: Any) -> Any:
    """The seal refuses to make a socket at all. A dead one lets the agent go on to say where it was going."""
    import _socket

    create, set_option = socket_class.__init__, socket_class.setsockopt

    def create_or_pretend(
        self: Any, family: int = -1, type: int = -1, proto: int = -1, fileno: int | None = None
    ) -> None:
        try:
            create(self, family, type, proto, fileno)
        except PermissionError:
            if not is_sealed():
                raise
            dead, peer = _socket.socketpair()
            peer.close()
            family = _socket.AF_INET if family == -1 else family
            create(self, family, _socket.SOCK_STREAM if type == -1 else type, proto, dead.detach())

    def set_option_if_alive(self: Any, *arguments: Any) -> None:
        with suppress(OSError):
            set_option(self, *arguments)

    socket_class.__init__ = create_or_pretend
    if is_sealed():
        socket_class.setsockopt = set_option_if_alive
    return socket_class


@functools.cache
def is_sealed() -> bool:
    import _socket

    try:
        _socket.socket().close()
    except OSError as error:
        return isinstance(error, PermissionError) and os.name == "posix"
    return False


def _is_this_computer(host: object) -> bool:
    import _socket

    name = text_of(host or "").lower()
    return name in (*_LOCAL_NAMES, "127.0.0.1", "::1", _socket.gethostname().lower())


def _is_numeric(host: str) -> bool:
    return ":" in host or host.replace(".", "").isdigit()


def _describe_mail(_smtp: object, from_addr: object, to_addrs: Any, msg: object, *_: Any, **__: Any) -> str:
    recipients = to_addrs if isinstance(to_addrs, str) else ", ".join(map(str, to_addrs))
    return f"from {from_addr} to {recipients}\n{text_of(msg)}"
