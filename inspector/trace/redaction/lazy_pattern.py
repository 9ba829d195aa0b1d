"""Defers the compilation of regular expressions, since those with Unicode ranges take milliseconds each."""

import re
from typing import Any, cast

_patterns: list[re.Pattern[str]] = []


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags
        self._compiled: re.Pattern[str] | None = None

    def __getattr__(self, name: str) -> Any:
        self._compiled = self._compiled or re.compile(self.pattern, self._flags)
        attribute = getattr(self._compiled, name)
        setattr(self, name, attribute)
        return attribute


def compile_lazily(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return a proxy for `re.compile(pattern, flags)` that compiles on first use."""
    _patterns.append(cast(re.Pattern[str], _LazyPattern(pattern, flags)))
    return _patterns[-1]


def compile_all_patterns() -> None:
    for pattern in _patterns:
        pattern.match("")
