"""Appends runs to a .thaw file."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import IO

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_128_digest

from inspector.host.output import replace_file
from inspector.providers.exchanges import is_streamed
from inspector.trace.events import Event, event_to_json
from inspector.trace.exact_json import Json, dumps, loads
from inspector.trace.messages import ModelCall
from inspector.trace.repetition import Memo
from inspector.trace.runs import Context, RunHeader, RunStatus
from inspector.trace.secrets import SecretMasker
from inspector.trace.source import Run
from inspector.trace.storage_masker import StorageMasker

VERSION = 1
_WORTH_SHARING = 200  # Characters.


class ThawWriter:
    """Writes whole lines, so a file that is cut off loses at most its last."""

    def __init__(self, file: IO[bytes], masker: SecretMasker | None = None) -> None:
        self._file = file
        self._masker = masker
        self._runs: dict[str, int] = {}
        self._ids: dict[bytes, int] = {}
        self._seed = int.from_bytes(os.urandom(8))  # So that no text can be made to pass for another.
        self._lists: dict[int, list[int]] = {}  # Only those that a later list may build on.
        self._latest_list: dict[int, int] = {}  # By the id of its last item.
        self._by_slot = defaultdict[str, Memo[object, int]](Memo)
        self._numbers = count()
        self._append({"thaw": VERSION})

    def run(self, header: RunHeader, context: Context) -> None:
        """Begin a run, or replace what was said of it."""
        number = self._runs.setdefault(header.id, len(self._runs))
        described = {"header": msgspec.to_builtins(header), "context": msgspec.to_builtins(context)}
        if isinstance(self._masker, StorageMasker):
            self._masker.mask(described)  # The attachment also describes what is masked only in this record.
            context = replace(context, attachments=context.attachments | self._masker.build_attachments())
            described["context"] = msgspec.to_builtins(context)
        self._append({"t": "run", "run": number} | described)

    def event(self, run_id: str, row: int, event: Event) -> None:
        """Add the run's next event, or replace an earlier one now that it has ended."""
        shared: dict[str, int] = {}
        call, exchange = event.call, event.exchange
        if exchange:
            body = exchange.body
            if exchange.headers:
                shared["exchange.headers"] = self._store(exchange.headers)
            if isinstance(body, dict):
                for key, item in body.items():
                    if isinstance(item, list) and item:
                        shared[f"exchange.body.{key}"] = self._list(key, item)
                    elif isinstance(item, dict) or (isinstance(item, str) and len(item) > _WORTH_SHARING):
                        shared[f"exchange.body.{key}"] = self._values(key, [item])[0]
                body = {key: None if f"exchange.body.{key}" in shared else item for key, item in body.items()}
            exchange = replace(exchange, headers=[], body=body)
            # The call is read from the exchange again. A stream's reply is kept whole for search indexes.
            call = call and ModelCall(
                reply=call.reply if is_streamed(exchange) else None,
                model=call.model,
                answered_by=call.answered_by,
                usage=call.usage,
            )
        elif call:
            for field, items in ("call.messages", call.messages), ("call.tools", call.tools):
                if items:
                    shared[field] = self._list(field, items)
            call = replace(call, messages=[], tools=[])
        fields = event_to_json(replace(event, call=call, exchange=exchange))
        record = {"t": "event", "run": self._runs[run_id], "row": row, "event": fields}
        self._append(record | {"shared": shared} if shared else record)

    def _values(self, slot: str, items: Sequence[object]) -> list[int]:
        return self._by_slot[slot].map(self._store, items)

    def _store(self, item: object) -> int:
        plain = msgspec.to_builtins(item) if isinstance(item, msgspec.Struct) else item
        spelled = dumps(plain)
        digest = xxh3_128_digest(spelled, self._seed)
        if (number := self._ids.get(digest)) is None:
            number = self._ids[digest] = next(self._numbers)
            line = b'{"t":"value","id":%d,"value":%b}\n' % (number, spelled)
            self._append({"t": "value", "id": number, "value": plain}, line)
        return number

    def _list(self, slot: str, items: Sequence[object]) -> int:
        """Stored as changes to the latest list that it overlaps, so a conversation grows by its new turns."""
        ids = self._values(slot, items)
        base = next((self._latest_list[value] for value in reversed(ids) if value in self._latest_list), None)
        base_ids = [] if base is None else self._lists[base]
        if base is not None and ids == base_ids:
            return base
        number = next(self._numbers)
        self._append({"t": "list", "id": number, "base": base, "items": _changes(base_ids, ids)})
        if (replaced := self._latest_list.get(ids[-1])) is not None:
            del self._lists[replaced]
        if base_ids and base != replaced:
            del self._lists[self._latest_list.pop(base_ids[-1])]
        self._lists[number], self._latest_list[ids[-1]] = ids, number
        return number

    def _append(self, record: dict[str, Json], line: bytes = b"") -> None:
        line = line or dumps(record) + b"\n"
        if self._masker is not None and self._masker.may_hold_secret(line):
            line = dumps(self._masker.mask(record)) + b"\n"
        self._file.write(line)


def _changes(base: list[int], ids: list[int]) -> list[int | list[int]]:
    """Each part is a value's id, or a half-open range of the base list."""
    if base and ids[: len(base)] == base:
        return [[0, len(base)], *ids[len(base) :]]
    places = {value: place for place, value in reversed(list(enumerate(base)))}
    parts: list[int | list[int]] = []
    for value in ids:
        last = parts[-1] if parts else None
        if isinstance(last, list) and last[1] < len(base) and base[last[1]] == value:
            last[1] += 1
        else:
            parts.append([places[value], places[value] + 1] if value in places else value)
    return parts


def write_runs(file: IO[bytes], runs: Iterable[Run], masker: SecretMasker | None = None) -> None:
    writer = ThawWriter(file, masker)
    for run in runs:
        writer.run(replace(run.header, outcome=RunStatus.UNFINISHED), Context())
        for row, event in run.events():
            writer.event(run.id, row, event)
        writer.run(run.header, run.context)


def save_runs(path: Path, runs: Iterable[Run]) -> None:
    """Exactly as they are: nothing is masked."""
    with replace_file(path) as file:
        write_runs(file, runs)


def mask_again(path: Path, masker: SecretMasker) -> None:
    """For a value that showed itself to be a secret only after it had been written."""
    with replace_file(path) as masked, path.open("rb") as lines:
        for line in lines:
            masked.write(dumps(masker.mask(loads(line))) + b"\n" if masker.may_hold_secret(line) else line)
