"""What can be told of a SQL statement from its text."""

from __future__ import annotations

_TOKEN = r"""(?s)--[^\n]*|/\*(?!!).*?\*/|'[^']*'|"[^"]*"|`[^`]*`|\w+|[();]"""
_QUOTES = "'\"`"
_ROW_LOCK = r"\bFOR\s+(?:NO\s+KEY\s+)?UPDATE\b"
_HARMLESS_OPENINGS = frozenset(
    """BEGIN CLOSE COMMIT DEALLOCATE DECLARE DESC DESCRIBE DISCARD END EXPLAIN FETCH LISTEN MOVE RELEASE RESET
    ROLLBACK SAVEPOINT SELECT SET SHOW START TABLE UNLISTEN USE VALUES WITH""".split()  # noqa: SIM905
)
_WRITING_WORDS = frozenset(("INSERT", "UPDATE", "DELETE", "MERGE", "INTO", "GLOBAL", "NEXTVAL", "SETVAL"))


def split_statements(sql: str) -> list[list[str]]:
    """Return each statement's tokens: words in upper case, parentheses, and quoted texts as they are."""
    import re

    statements: list[list[str]] = [[]]
    for token in re.findall(_TOKEN, sql):
        if token == ";":
            statements.append([])
        elif not token.startswith(("--", "/*")):
            statements[-1].append(token if token[0] in _QUOTES else token.upper())
    return [tokens for tokens in statements if tokens]


def words_by_statement(sql: str) -> list[list[str]]:
    import re

    bare_statements = (
        " ".join(token for token in tokens if token[0] not in f"{_QUOTES}()")
        for tokens in split_statements(sql)
    )
    return [words for statement in bare_statements if (words := re.sub(_ROW_LOCK, " ", statement).split())]


def may_write(sql: str) -> bool:
    """Anything that is not plainly a read. A function that writes from inside a SELECT goes unseen."""
    return any(
        words[0] not in _HARMLESS_OPENINGS or not _WRITING_WORDS.isdisjoint(words)
        for words in words_by_statement(sql)
    )


def describe(sql: str, parameters: object = None) -> str:
    statement = " ".join(sql.split())
    shown = isinstance(parameters, (tuple, list, dict)) and parameters
    return f"{statement} with {parameters!r}" if shown else statement
