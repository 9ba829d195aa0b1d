"""DuckDB and dbm, which write their files from native code."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager

from .gate import DATABASE_WRITE, FILE_WRITE, Gate, one_action, replace, surround
from .network import text_of
from .shadow import Shadow, resolve
from .statements import describe, split_statements

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .gate import Function

_DUCKDB_SQL_FUNCTIONS = ("execute", "executemany", "sql", "query", "from_query")
_DUCKDB_RELATION_QUERY = "duckdb:DuckDBPyRelation.query"
_EXTERNAL_EXECUTORS = ("POSTGRES_EXECUTE", "MYSQL_EXECUTE")


def install_hooks(gate: Gate, shadow: Shadow) -> None:
    @contextmanager
    def guard_duckdb_sql(*arguments: Any, **options: Any) -> Iterator[None]:
        with one_action(FILE_WRITE):
            for sql in _find_sql_arguments(*arguments, **options):
                for tokens in split_statements(sql):
                    path = _find_written_path(tokens)
                    if path is not None and not (path and shadow.is_private(resolve(path))):
                        gate.ask(FILE_WRITE, describe(sql))
            yield

    for target in ("_gdbm:open", "_dbm:open", "duckdb:connect"):
        replace(target, functools.partial(_wrap_open, gate, shadow, target))
    for name in _DUCKDB_SQL_FUNCTIONS:
        surround(f"duckdb:{name}", guard_duckdb_sql)
        surround(f"duckdb:DuckDBPyConnection.{name}", guard_duckdb_sql)
    surround(_DUCKDB_RELATION_QUERY, lambda _, _name="", *sql, **options: guard_duckdb_sql(*sql, **options))
    for owner in ("duckdb:", "duckdb:DuckDBPyConnection."):
        gate.guard(f"{owner}install_extension", FILE_WRITE, lambda *_, **__: "install a DuckDB extension")


def _find_sql_arguments(*arguments: Any, **options: Any) -> Iterator[str]:
    """Yield the SQL of a DuckDB call, which is given as text or as a parsed statement."""
    for argument in (*arguments, options.get("query", ""), options.get("sql_query", "")):
        sql = argument.query if type(argument).__name__ == "Statement" else argument
        if isinstance(sql, (str, bytes)):
            yield text_of(sql)


def _find_written_path(tokens: list[str]) -> str | None:
    """Return the path that a DuckDB statement writes outside its database: "" if unknown, None if none."""
    while tokens[:1] in (["EXPLAIN"], ["ANALYZE"], ["FORCE"]):
        tokens = tokens[1:]
    keyword = tokens[0] if tokens else ""
    if keyword == "COPY" and tokens[1:3] != ["FROM", "DATABASE"]:
        depth = 0
        for index, token in enumerate(tokens):
            depth += (token == "(") - (token == ")")
            if token == "TO" and depth == 0:
                return _get_literal(tokens[index + 1 : index + 2])
        return None
    if keyword == "EXPORT":
        return _get_literal(tokens)
    if keyword == "ATTACH":
        path = _get_literal(tokens)
        is_read_only = "READ_ONLY" in tokens and "FALSE" not in tokens
        return None if is_read_only or path.startswith(":memory:") else path
    changes_secret = keyword in ("CREATE", "DROP") and "PERSISTENT" in tokens[1:4]
    if keyword == "INSTALL" or changes_secret or any(name in tokens for name in _EXTERNAL_EXECUTORS):
        return ""
    return None


def _get_literal(tokens: list[str]) -> str:
    """Return the first string literal in `tokens`, or "" if there is none or it is a URL."""
    literal = next((token[1:-1] for token in tokens if token.startswith("'")), "")
    return "" if "://" in literal else literal


def _wrap_open(gate: Gate, shadow: Shadow, target: str, open_database: Function) -> Function:
    """The writes to a file database cannot be seen one by one, so opening it for writing is the write."""

    def open_guarded(database: Any = ":memory:", *arguments: Any, **options: Any) -> Any:
        name, mode = os.fsdecode(database), (*arguments, options.get("read_only"))[0]
        is_read_only = bool(mode) if target.startswith("duckdb") else (mode or "r").startswith("r")
        if name and not name.startswith(":"):
            path = resolve(name)
            copy = shadow.for_reading(path) if is_read_only else shadow.for_writing(path)
            if not (copy or is_read_only or shadow.is_scratch(path) or shadow.is_own(path)):
                gate.ask(DATABASE_WRITE, f"open {path} for writing")
            database = copy or database
        return open_database(database, *arguments, **options)

    return open_guarded
