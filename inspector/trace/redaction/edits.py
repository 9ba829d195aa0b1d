"""Replacements within one text, which leave the rest of it exactly as it was."""

import re
from typing import NamedTuple

from inspector.trace.placeholders import PLACEHOLDER
from inspector.trace.redaction.scanning import Span

NUMBER = re.compile(r"-?[0-9.]+")
_BEFORE_BARE_NUMBER = re.compile(
    r"(?:\A\[|(\\*[\"']|(?:%5C)*%22)(?:[:,]|%3A|%2C))(?:[\s+:,\[\]{}0-9.]|\\+n|%20|%5B|%2C)*\Z", re.IGNORECASE
)
_LOOK_BACK = 200
_SEPARATOR = re.compile(r"\W*(?:[A-Z]{2,3}\W+)?")  # A state code may stand between a city and a postcode.


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Coverage:
    """The edits of one text. What is inside a placeholder, or inside another edit, needs none."""

    def __init__(self, text: str, edits: list[Edit]) -> None:
        self._text = text
        self._covered = bytearray()
        self.edits: list[Edit] = []
        for edit in sorted(edits, key=lambda edit: edit.start - edit.end):
            if not self.covers(edit.start, edit.end):
                self.add(edit)

    def covers(self, start: int, end: int) -> bool:
        if not self._covered:
            self._covered = bytearray(len(self._text))
            for found in PLACEHOLDER.finditer(self._text):
                self._covered[found.start() : found.end()] = b"\1" * len(found[0])
        return self._covered.find(0, start, end) < 0

    def add(self, edit: Edit) -> None:
        self._covered[edit.start : edit.end] = b"\1" * (edit.end - edit.start)
        self.edits.append(edit)


def select_spans(text: str, ranked: list[tuple[Span, int]], field_rank: int) -> list[Span]:
    """Return disjoint spans that cover all of `ranked`, in order.

    Overlapping and touching spans are merged. A span that consists of the values of several fields is
    split into those, since a replayed agent builds it from their placeholders.
    """
    groups: list[tuple[Span, list[Span]]] = []
    for span, rank in sorted(
        ranked, key=lambda each: (each[0].start, -each[0].end, each[0].label != "secret", -each[1])
    ):
        if not groups or span.start > groups[-1][0].end:
            groups.append((span, []))
        whole, fields = groups[-1]
        if span.end > whole.end:
            groups[-1] = whole._replace(end=span.end), fields
        if rank == field_rank and (not fields or span.start > fields[-1].end):
            fields.append(span)
    return [
        span
        for whole, fields in groups
        for span in (fields if _covers_words(text, whole, fields) else [whole])
    ]


def _covers_words(text: str, whole: Span, parts: list[Span]) -> bool:
    bounds = [whole.start, *(bound for part in parts for bound in part[:2]), whole.end]
    gaps = (text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
    return len(parts) > 1 and all(_SEPARATOR.fullmatch(gap) for gap in gaps)


def apply_edits(text: str, edits: list[Edit]) -> str:
    parts, at = [], 0
    for start, end, replacement in sorted(edits):
        if end > at:
            parts += [text[at:start], _quoted_if_bare(text, start, end, replacement)]
            at = end
    return "".join(parts) + text[at:]


def _quoted_if_bare(text: str, start: int, end: int, placeholder: str) -> str:
    """A placeholder for a number in JSON needs quotes, escaped as deeply as those before it."""
    if NUMBER.fullmatch(text, start, end) and text[end : end + 1] in ",]}% \r\n\\":
        before = _BEFORE_BARE_NUMBER.search(text, max(start - _LOOK_BACK, 0), start)
        if before:
            mark = before[1] or '"'
            return mark + placeholder + mark
    return placeholder


def edits_between(text: str, masked: str) -> list[Edit]:
    """The edits that turned stretches of `text` into the placeholders of `masked`."""
    head, *literals = PLACEHOLDER.split(masked)
    edits, at = [], len(head)
    for index, (placeholder, literal) in enumerate(zip(PLACEHOLDER.findall(masked), literals, strict=True)):
        if text.startswith(placeholder, at):
            end = at + len(placeholder)
        else:
            end = len(text) - len(literal) if index == len(literals) - 1 else text.find(literal, at + 1)
            edits.append(Edit(at, end, placeholder))
        at = end + len(literal)
    return edits
