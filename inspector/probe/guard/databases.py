"""Drivers of database servers: each statement or command is classified, whichever connection carries it."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager

from . import redis_commands
from .clients import describe_destination
from .connections import OpenConnections, classify_connections
from .gate import CONNECTION, DATABASE_WRITE, Gate, calling_module, one_action, replace, surround
from .network import text_of
from .statements import describe, may_write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .gate import Describer, Function

# These open their sockets in native code.
_NATIVE_CONNECTORS = (
    "psycopg.connection:Connection.connect",
    "psycopg.connection_async:AsyncConnection.connect",
    "psycopg2:connect",
    "MySQLdb.connections:Connection.__init__",
    "mysql.connector.connection_cext:CMySQLConnection._open_connection",
    "mariadb:connect",
    "pymssql:connect",
    "pyodbc:connect",
    "oracledb:connect",
)
_DB_API_METHODS = ("execute", "executemany")
# Their first argument is SQL.
_SQL_METHODS = {
    "psycopg:Cursor": (*_DB_API_METHODS, "copy", "stream"),
    "psycopg:AsyncCursor": (*_DB_API_METHODS, "copy", "stream"),
    "psycopg:ServerCursor": ("execute",),
    "psycopg:AsyncServerCursor": ("execute",),
    "psycopg2._psycopg:cursor": (*_DB_API_METHODS, "copy_expert"),
    "pymysql.cursors:Cursor": _DB_API_METHODS,
    "pymysql.connections:Connection": ("query",),
    "MySQLdb.cursors:BaseCursor": _DB_API_METHODS,
    "mysql.connector.cursor:MySQLCursor": _DB_API_METHODS,
    "mysql.connector.cursor:MySQLCursorPrepared": _DB_API_METHODS,
    "mysql.connector.cursor_cext:CMySQLCursor": _DB_API_METHODS,
    "mysql.connector.cursor_cext:CMySQLCursorPrepared": _DB_API_METHODS,
    "mariadb.cursors:Cursor": _DB_API_METHODS,
    "pymssql._pymssql:Cursor": _DB_API_METHODS,
    "pyodbc:Cursor": _DB_API_METHODS,
    "pyodbc:Connection": ("execute",),
    "oracledb.cursor:Cursor": _DB_API_METHODS,
    "oracledb.cursor:AsyncCursor": _DB_API_METHODS,
    "asyncpg.connection:Connection": (
        *_DB_API_METHODS,
        *("fetch", "fetchrow", "fetchval", "fetchmany", "cursor", "copy_from_query"),
    ),
}
# Their first argument names a procedure or a table to fill.
_WRITE_METHODS = {
    "psycopg2._psycopg:cursor": ("callproc", "copy_from"),
    "pymysql.cursors:Cursor": ("callproc",),
    "MySQLdb.cursors:BaseCursor": ("callproc",),
    "mysql.connector.cursor:MySQLCursor": ("callproc",),
    "mysql.connector.cursor_cext:CMySQLCursor": ("callproc",),
    "pymssql._pymssql:Cursor": ("callproc",),
    "oracledb.cursor:Cursor": ("callproc", "callfunc"),
    "asyncpg.connection:Connection": ("copy_to_table", "copy_records_to_table"),
}
_PREPARED_STATEMENT_METHODS = (
    "fetch",
    "fetchrow",
    "fetchval",
    "fetchmany",
    "executemany",
    "cursor",
    "explain",
)
_LIBPQ_CONNECTORS = ("connect", "connect_start", "ping")
_LIBPQ_SQL_METHODS = ("exec_", "exec_params", "send_query", "send_query_params")
_LIBPQ_PREPARED_METHODS = ("exec_prepared", "send_query_prepared")
_REDIS_PACKAGES = ("redis", "redis.asyncio", "valkey", "valkey.asyncio")


def install_hooks(gate: Gate, connections: OpenConnections) -> None:
    @contextmanager
    def guard_connect(target: str, /, *arguments: Any, **options: Any) -> Iterator[None]:
        with one_action(CONNECTION), classify_connections():
            gate.ask(CONNECTION, describe_destination(target, *arguments, **options) or target)
            connections.register(_get_driver_name(target))
            yield

    @contextmanager
    def guard_statement(
        target: str, describe_write: Describer, /, *arguments: Any, **options: Any
    ) -> Iterator[None]:
        with one_action(DATABASE_WRITE):
            if (detail := describe_write(*arguments, **options)) is not None:
                gate.ask(DATABASE_WRITE, detail)
            connections.check_send(_get_driver_name(target))
            yield

    def hook_statement(target: str, describe_write: Describer) -> None:
        surround(target, functools.partial(guard_statement, target, describe_write))

    def hook_libpq(target: str, guard: Any) -> None:
        """psycopg's own use of libpq has been classified by its cursor, perhaps long before."""

        def guard_direct_call(*arguments: Any, **options: Any) -> Any:
            is_internal = calling_module().partition(".")[0] == "psycopg"
            return one_action(CONNECTION) if is_internal else guard(*arguments, **options)

        surround(target, guard_direct_call)

    for target in _NATIVE_CONNECTORS:
        surround(target, functools.partial(guard_connect, target))
    for owner, methods in _SQL_METHODS.items():
        for method in methods:
            hook_statement(f"{owner}.{method}", _describe_sql_write)
    for owner, methods in _WRITE_METHODS.items():
        for method in methods:
            hook_statement(f"{owner}.{method}", functools.partial(_describe_method_call, method))
    for method in _PREPARED_STATEMENT_METHODS:
        target = f"asyncpg.prepared_stmt:PreparedStatement.{method}"
        if method != "cursor":
            replace(target, _make_coroutine_function)
        hook_statement(target, _describe_prepared_write)
    for package in _REDIS_PACKAGES:
        hook_statement(f"{package}.connection:AbstractConnection.send_packed_command", _describe_redis_write)
    for method in (*_LIBPQ_CONNECTORS, *_LIBPQ_SQL_METHODS, *_LIBPQ_PREPARED_METHODS):
        target = f"psycopg.pq:PGconn.{method}"
        if method in _LIBPQ_CONNECTORS:
            hook_libpq(target, functools.partial(guard_connect, target))
        elif method in _LIBPQ_SQL_METHODS:
            hook_libpq(target, functools.partial(guard_statement, target, _describe_sql_write))
        else:
            describe_write = functools.partial(_describe_method_call, method)
            hook_libpq(target, functools.partial(guard_statement, target, describe_write))


def _make_coroutine_function(method: Function) -> Function:
    """Wrap a function that returns a coroutine, so that a hook stays active until the coroutine ends."""

    @functools.wraps(method)
    async def call(*arguments: Any, **options: Any) -> Any:
        return await method(*arguments, **options)

    return call


def _get_driver_name(target: str) -> str:
    return target.partition(":")[0].partition(".")[0]


def _describe_sql_write(cursor: Any, /, *arguments: Any, **options: Any) -> str | None:
    query, *parameters = [each for each in (*arguments, *options.values()) if each is not None] or [""]
    sql = query.as_string(cursor) if hasattr(query, "as_string") else text_of(query)
    # asyncpg takes the parameters as separate arguments.
    is_collection = parameters and isinstance(parameters[0], (tuple, list, dict))
    return describe(sql, parameters[0] if is_collection else parameters) if may_write(sql) else None


def _describe_prepared_write(statement: Any, /, *arguments: Any, **_: Any) -> str | None:
    return _describe_sql_write(statement, statement.get_query(), *arguments)


def _describe_method_call(method: str, _owner: object, /, *arguments: Any, **options: Any) -> str:
    values = [
        text_of(each) for each in (*arguments, *options.values()) if isinstance(each, (str, bytes, tuple))
    ]
    return " ".join([method, *values])


def _describe_redis_write(_connection: object, command: Any, *_: Any, **__: Any) -> str | None:
    chunks = [command] if isinstance(command, (str, bytes)) else command
    if not isinstance(chunks, (list, tuple)):  # Reading an iterator would consume it.
        return "a Redis command"
    payload = b"".join(chunk.encode() if isinstance(chunk, str) else chunk for chunk in chunks)
    return redis_commands.describe_writes(payload)
