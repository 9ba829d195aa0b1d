"""What it means for an event to hold a text."""

import json
import re
from collections.abc import Iterator

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from inspector.host.pausing import pause
from inspector.trace.events import Event, event_to_json
from inspector.trace.exact_json import Json, as_text, unwrap
from inspector.trace.repetition import Memo

_MARGIN = 50
_MOST_CLUES = 8
_PLAIN = re.compile(r"[A-Za-z0-9_.@#$%*-]+")  # What no writer of JSON escapes.


class Match(Struct, frozen=True):
    run: str
    event: int
    excerpt: str


def clues(text: str) -> list[list[str]]:
    """What the JSON of an event that holds `text` must contain, in either ASCII case: a spelling of each.

    They let a source rule out most records without decoding them. The most telling comes first.
    """
    words = sorted(dict.fromkeys(_PLAIN.findall(text.lower())), key=len, reverse=True)[:_MOST_CLUES]
    letters = [letter for letter in dict.fromkeys(text) if letter > "\x7f" and letter.isprintable()]
    return [
        *([word] for word in words if len(word) > 3),
        *map(_spellings, letters[:_MOST_CLUES]),
        *([word] for word in words if len(word) <= 3),
    ]


def _spellings(letter: str) -> list[str]:
    """Itself and its escapes in JSON and in Python, less the backslash, which nesting multiplies."""
    cases = {letter, letter.lower()[0], letter.upper()[0]}
    escapes = (
        escape for case in cases if case > "\x7f" for escape in (json.dumps(case)[2:7], ascii(case)[2:-1])
    )
    return sorted({*cases, *escapes})


def texts_in(value: Json) -> Iterator[str]:
    """Every value as text, with JSON inside strings given both as it is and decoded."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending.extend(reversed(item.values()))
        elif isinstance(item, list | tuple):
            pending.extend(reversed(item))
        elif item is not None:
            yield as_text(item)
            if isinstance(item, str) and "\\" in item and (inner := unwrap(item)) is not item:
                pending.append(inner)


class Seeker:
    """Looks for one text in events, ignoring case and how white space is laid out."""

    def __init__(self, text: str) -> None:
        self._wanted = " ".join(text.split()).lower()
        self._items = Memo[Json, str | None]()

    def excerpt(self, event: Event) -> str | None:
        """The words around the text: in the event's own result if it is there, or in its latest message."""
        pause()
        call, exchange = event.call, event.exchange
        lists: list[list[Json]] = []
        if call:
            lists += [call.reply], call.messages
            call = replace(call, messages=[], reply=None)
            if exchange and isinstance(body := exchange.body, dict):
                lists += (value for value in body.values() if isinstance(value, list))
                others = [value for value in body.values() if not isinstance(value, list)]
                exchange = replace(exchange, body=others)
        fields = event_to_json(replace(event, call=call, exchange=exchange))
        for structural in ("kind", "status", "origin", "marks", "parent", "start", "end", "types"):
            fields.pop(structural, None)
        least_telling = [fields.pop(name, None) for name in ("call", "exchange", "attributes", "raw")]
        in_lists = map(self._in_latest, lists)
        return self._in(fields) or next(filter(None, in_lists), None) or self._in(least_telling)

    def _in_latest(self, items: list[Json]) -> str | None:
        found = self._items.map(lambda item: self._in(to_builtins(item)), items)
        return next(filter(None, reversed(found)), None)

    def _in(self, value: Json) -> str | None:
        for candidate in texts_in(value):
            words = " ".join(candidate.split())
            if (at := words.lower().find(self._wanted)) >= 0:
                first, last = max(at - _MARGIN, 0), at + len(self._wanted) + _MARGIN
                return "…" * (first > 0) + words[first:last] + "…" * (last < len(words))
        return None
