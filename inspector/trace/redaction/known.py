"""Finds any number of known values in a text, in time that does not grow with their number."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.trace.redaction.lazy_pattern import compile_lazily
from inspector.trace.redaction.scanning import (
    SCRIPT_CHANGE,
    UNSPACED,
    UNSPACED_CHARACTER,
    ScannedText,
    fold_words,
)

_WORD = compile_lazily(rf"[^ {UNSPACED}]+|[{UNSPACED}]")
_GAP = compile_lazily(rf"[ {UNSPACED}]")
_CHUNK_LENGTH = 2000  # Bounds each search, during which no other thread runs.
_STRUCTURE = frozenset('"{}[]|\\\0')
_MAX_WORD_COUNT = 200  # A longer value is found by its beginning.


class KnownValue(NamedTuple):
    value: str
    label: str
    source: str  # The compact form of the detected value that this is, or is a part of.
    rank: int  # Of two entries for the same words, the higher rank is kept.
    is_ordinary_word: bool = False  # As "Will" and "Park" are.


class _Node(dict[str, "_Node"]):
    __slots__ = ("entry", "prefix", "suffix")

    def __init__(self) -> None:
        self.entry: KnownValue | None = None
        self.prefix = ""  # Marks before the first word, such as a plus.
        self.suffix = ""  # What follows the last word that is matched.


class KnownValues:
    """A value is found as whole words, whatever their letter case, accents and the marks between them."""

    def __init__(self) -> None:
        self._root = _Node()
        self._wordless: dict[str, KnownValue] = {}
        self._revision = 0
        self._has_unspaced_values = False

    def __len__(self) -> int:
        return self._revision + len(self._wordless)

    def add(self, entry: KnownValue) -> None:
        words = list(_WORD.finditer(fold_words(entry.value)))[:_MAX_WORD_COUNT]
        if not words:
            self._wordless.setdefault(entry.value, entry)
            return
        self._has_unspaced_values |= bool(UNSPACED_CHARACTER.match(words[0][0]))
        node = self._root
        for word in words:
            if (child := node.get(word[0])) is None:
                child = node[word[0]] = _Node()
            node = child
        if node.entry is None or entry.rank > node.entry.rank:
            node.entry = entry
            node.prefix, node.suffix = entry.value[: words[0].start()], entry.value[words[-1].end() :]
            self._revision += 1

    def may_occur_in(self, words: list[str]) -> bool:
        return bool(self._wordless) or not self._root.keys().isdisjoint(words)

    def find(self, scanned: ScannedText) -> Iterator[tuple[int, int, KnownValue]]:
        """Yield every match, including those inside a longer one."""
        for value, entry in self._wordless.items():
            yield from ((*match.span(), entry) for match in re.finditer(re.escape(value), scanned.text))
        words, start = scanned.words, 0
        while self._root and start < len(words):
            gap = _GAP.search(words, start + _CHUNK_LENGTH)
            end = gap.end() if gap else len(words)
            for offset in self._find_first_words(words[start:end]):
                yield from self._match_at(scanned, start + offset)
            start = end

    def _find_first_words(self, chunk: str) -> Iterator[int]:
        if not chunk.isascii():
            if self._has_unspaced_values:
                yield from (
                    each.start() for each in UNSPACED_CHARACTER.finditer(chunk) if each[0] in self._root
                )
            if self._has_unspaced_values or SCRIPT_CHANGE.search(chunk):
                chunk = UNSPACED_CHARACTER.sub(" ", chunk)
        padded = f" {chunk} "
        for word in self._root.keys() & chunk.split():
            offset = -1
            while (offset := padded.find(f" {word} ", offset + 1)) >= 0:
                yield offset

    def _match_at(self, scanned: ScannedText, first: int) -> Iterator[tuple[int, int, KnownValue]]:
        node, text = self._root, scanned.text
        for word in _WORD.finditer(scanned.words, first):
            if (child := node.get(word[0])) is None:
                return
            node, end = child, word.end()
            # The marks between the words may differ, but a match must not bridge two values of a document.
            if node.entry and _STRUCTURE.intersection(text[first:end]).issubset(node.entry.value):
                start = first - len(node.prefix) if text.endswith(node.prefix, 0, first) else first
                yield start, end + len(node.suffix) if text.startswith(node.suffix, end) else end, node.entry
            if not node:
                return
