"""Turns an event record back into an event, with the parts that it shares with others."""

import threading
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from operator import ne

import msgspec

from inspector.providers.continuing import CallReader
from inspector.trace.events import Event, event_from_json
from inspector.trace.exact_json import Json
from inspector.trace.messages import Message, ToolSchema
from inspector.trace.repetition import Memo

DAMAGE = (ValueError, KeyError, TypeError, IndexError, AttributeError)
_LONGEST_LIST = 1_000_000
_LISTS_KEPT = 64


class EventReader:
    """`definition` gives the value or list record with an id."""

    def __init__(self, definition: Callable[[int], Json]) -> None:
        self._definition = lru_cache(maxsize=20_000)(definition)
        self._value = lru_cache(maxsize=20_000)(self._read_value)
        self._by_shape = defaultdict[type | None, Memo[int, Json]](lambda: Memo(ne))
        self._calls = CallReader()
        self._expanded: dict[int, list[int]] = {}
        self._lock = threading.Lock()

    def event(self, record: Json) -> Event:
        event = event_from_json(record["event"])
        try:
            for place, number in record.get("shared", {}).items():
                self._restore(event, place, number)
        except DAMAGE:
            event.note = "A part of this request lay in a damaged record, and is missing."
            if event.call:
                event.call.incomplete = True
            return event
        if event.exchange and event.call:
            event.call = self._calls.read(event.exchange)
        return event

    def _restore(self, event: Event, place: str, number: int) -> None:
        if event.call and place == "call.messages":
            event.call.messages = self._items(number, Message)
        elif event.call and place == "call.tools":
            event.call.tools = self._items(number, ToolSchema)
        elif event.exchange and place == "exchange.headers":
            event.exchange.headers = self._value(number, list[tuple[str, str]])
        elif event.exchange and place.startswith("exchange.body."):
            is_list = self._definition(number)["t"] == "list"
            value = self._items(number, None) if is_list else self._value(number, None)
            event.exchange.body[place.removeprefix("exchange.body.")] = value

    def _items(self, number: int, shape: type | None) -> list[Json]:
        with self._lock:
            ids = self._expand(number)
        return self._by_shape[shape].map(lambda item: self._value(item, shape), ids)

    def _read_value(self, number: int, shape: object) -> Json:
        value = self._definition(number)["value"]
        return value if shape is None else msgspec.convert(value, shape)

    def _expand(self, number: int) -> list[int]:
        chain: dict[int, Json] = {}
        link: int | None = number
        while link is not None and link not in self._expanded:
            chain[link] = self._definition(link)
            if (base := chain[link]["base"]) is not None and base >= link:
                raise ValueError("a list builds on a later one")
            link = base
        ids = [] if link is None else self._expanded[link]
        for distance, (link, record) in reversed(list(enumerate(chain.items()))):
            earlier, ids = ids, []
            for part in record["items"]:
                ids += [part] if isinstance(part, int) else earlier[part[0] : part[1]]
                if len(ids) > _LONGEST_LIST:
                    raise ValueError("a list is too long")
            if distance.bit_count() <= 1:  # Footholds, for when the next event to be read is an earlier one.
                self._expanded[link] = ids
        while len(self._expanded) > _LISTS_KEPT:
            del self._expanded[next(iter(self._expanded))]
        return ids
