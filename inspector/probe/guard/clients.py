"""Clients that reach the network or the disk from native code, where Python raises no audit event."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from .connections import OpenConnections
from .gate import CONNECTION, Gate, one_action, replace, surround
from .network import address_text, needs_dns, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .gate import Function

_GRPC_SHAPES = ("UnaryUnary", "UnaryStream", "StreamUnary", "StreamStream")
_OTHER_SENDERS = (
    "grpc._channel:Channel.subscribe",
    "grpc.aio._channel:Channel.channel_ready",
    "curl_cffi.curl:Curl.perform",
    "curl_cffi.aio:AsyncCurl.add_handle",
    "pycares:Channel.query",
    "pycares:Channel.getaddrinfo",
    "uvloop:Loop.create_unix_server",
)
_HTTP_METHODS = ("request", "get", "head", "options", "delete", "post", "put", "patch")
# Their methods cannot be replaced, so a subclass takes their place.
_NATIVE_CLASSES = {
    "pycurl:Curl": ("perform", "perform_rb", "perform_rs"),
    "pycurl:CurlMulti": ("add_handle",),
    "primp:Client": _HTTP_METHODS,
    "primp:AsyncClient": _HTTP_METHODS,
    "confluent_kafka:Producer": ("__init__", "produce", "produce_batch"),
    "confluent_kafka:Consumer": ("__init__",),
}
_HOST = r"(?i)\b(?:host|server)\s*=\s*([^\s;]+)|://(?:.*@)?([^/?\s]+)"


def watch(gate: Gate, connections: OpenConnections) -> None:
    for target in (*_OTHER_SENDERS, *(f"primp:{name}" for name in _HTTP_METHODS)):
        gate.guard(target, CONNECTION, functools.partial(describe_destination, target))
    for target, methods in _NATIVE_CLASSES.items():
        describe = functools.partial(describe_destination, target)
        replace(
            target, functools.partial(gate.subclass, methods=methods, effect=CONNECTION, describe=describe)
        )
    for shape in (*_GRPC_SHAPES, "SingleThreadedUnaryStream"):
        for method in ("__call__", "with_call", "future"):
            gate.guard(f"grpc._channel:_{shape}MultiCallable.{method}", CONNECTION, _grpc_call)
        gate.guard(f"grpc.aio._channel:{shape}MultiCallable.__call__", CONNECTION, _grpc_call)
    _watch_uvloop(gate, connections)
    _watch_zeromq(gate, connections)


def _watch_uvloop(gate: Gate, connections: OpenConnections) -> None:
    @contextmanager
    def guard_connect(get_address: Function, /, *arguments: Any, **options: Any) -> Iterator[None]:
        with one_action(CONNECTION):
            if not options.get("sock"):
                address = get_address(*arguments, **options)
                gate.ask(CONNECTION, address_text(address))
                connections.register(address)
            yield

    def get_host_and_port(
        _loop: object, _factory: object, host: Any = None, port: Any = None, **_: Any
    ) -> Any:
        return host, port

    def get_datagram_address(
        _loop: object, _factory: object, local_addr: Any = None, remote_addr: Any = None, **_: Any
    ) -> Any:
        return remote_addr or local_addr or "a datagram socket"

    def describe_lookup(_loop: object, host: object, port: object, **_: object) -> str | None:
        return address_text((host, port)) if needs_dns(host) else None

    address_getters: dict[str, Function] = {
        "create_connection": get_host_and_port,
        "create_server": get_host_and_port,
        "create_datagram_endpoint": get_datagram_address,
        "create_unix_connection": lambda _loop, _factory, path=None, **_: str(path),
        "sock_connect": lambda _loop, _socket, address: address,
    }
    for method, get_address in address_getters.items():
        surround(f"uvloop:Loop.{method}", functools.partial(guard_connect, get_address))
    gate.guard("uvloop:Loop.getaddrinfo", CONNECTION, describe_lookup)
    gate.guard("uvloop:Loop.getnameinfo", CONNECTION, lambda _, address, *__: address_text(address))


def _watch_zeromq(gate: Gate, connections: OpenConnections) -> None:
    @contextmanager
    def guard_connect(_socket: object, addr: str) -> Iterator[None]:
        with one_action(CONNECTION):
            if not addr.startswith("inproc://"):
                gate.ask(CONNECTION, f"{addr} through zmq")
                connections.register("zmq")
            yield

    def guard_send(*_: object, **__: object) -> AbstractContextManager[None]:
        connections.check_send("zmq")
        return nullcontext()

    for method in ("connect", "bind"):
        surround(f"zmq.sugar.socket:Socket.{method}", guard_connect)
    surround("zmq.sugar.socket:Socket.send", guard_send)


def describe_destination(target: str, /, *arguments: object, **options: object) -> str | None:
    """The library and the host, and never the rest of a connection string, which may hold a password."""
    import re

    library = target.partition(":")[0].partition(".")[0]
    text = next((text_of(argument) for argument in arguments if isinstance(argument, (str, bytes))), "")
    if options.get("sock"):
        return None
    found = re.search(_HOST, text)
    host = options.get("host") or options.get("server") or (found and (found[1] or found[2]))
    return f"{host} through {library}" if host else f"through {library}"


def _grpc_call(stub: Any, *_: object, **__: object) -> str:
    return f"{text_of(getattr(stub, '_method', 'a call'))} through grpc"
