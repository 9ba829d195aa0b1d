"""Replaces any number of known texts, which may be added one at a time between searches."""

import threading
from collections.abc import Iterator
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, Implementation

from inspector.trace.exact_json import dumps

_GROWTH = 4


class _Search(NamedTuple):
    patterns: list[bytes]
    automaton: BytesAhoCorasick


class Spellings:
    """Each is also known as JSON would escape it."""

    def __init__(self) -> None:
        self._placeholders: dict[bytes, str] = {}
        # An automaton cannot be added to. Each is much smaller than the last, so few are ever built again.
        self._searches: list[_Search] = []
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._placeholders)

    def placeholder_of(self, text: str) -> str | None:
        return self._placeholders.get(_encoded(text))

    def add(self, texts: set[str], placeholder: str) -> None:
        self.add_each(dict.fromkeys(texts, placeholder))

    def add_each(self, placeholders: dict[str, str]) -> None:
        """`placeholders` maps each text to its replacement. A known text keeps the one that it has."""
        variants = {dumps(text)[1:-1]: placeholder for text, placeholder in placeholders.items()}
        variants |= {_encoded(text): placeholder for text, placeholder in placeholders.items()}
        with self._lock:
            patterns = [pattern for pattern in variants if pattern not in self._placeholders]
            if not patterns:
                return
            self._placeholders |= {pattern: variants[pattern] for pattern in patterns}
            searches = list(self._searches)
            while searches and len(searches[-1].patterns) < _GROWTH * len(patterns):
                patterns += searches.pop().patterns
            automaton = BytesAhoCorasick(patterns, implementation=Implementation.ContiguousNFA)
            self._searches = [*searches, _Search(patterns, automaton)]

    def occur_in(self, data: bytes) -> bool:
        return any(search.automaton.find_matches_as_indexes(data) for search in self._searches)

    def replace(self, text: str) -> str:
        """One that lies within another goes with it. Of two that overlap, nothing is left."""
        if not self._searches:
            return text
        data, pieces, copied, last = _encoded(text), list[bytes](), 0, b""
        for start, end, pattern in sorted(self._found(data), key=lambda found: (found[0], -found[1])):
            if start >= copied or (end > copied and pattern != last):
                pieces += data[copied:start], self._placeholders[pattern].encode()
                copied, last = end, pattern
        return b"".join([*pieces, data[copied:]]).decode(errors="surrogatepass") if pieces else text

    def _found(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        for patterns, automaton in self._searches:
            for number, start, end in automaton.find_matches_as_indexes(data, overlapping=True):
                yield start, end, patterns[number]


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
