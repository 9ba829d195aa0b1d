"""An event log's runs as skeletons. Records are taken a column at a time, and no object is kept for one."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from inspector.formats.logs.flat.attribution import assign_runs
from inspector.formats.logs.flat.cells import Clock, count_of, durations, each, is_blank, plain_number
from inspector.formats.logs.flat.columns import list_subject_columns
from inspector.formats.logs.flat.lines import LineReader, Words, whole_step, word_of
from inspector.formats.logs.flat.ordering import Numbers, in_run_order, run_starts
from inspector.formats.logs.flat.pairing import needs_pairing, pairs, parents
from inspector.formats.spans.index import fingerprint
from inspector.providers.fields import Object
from inspector.trace.events import CALL_KINDS, NO_PARENT, Kind, Mark, Status
from inspector.trace.exact_json import Json, as_text, dumps
from inspector.trace.marks import JUDGED_KINDS, Reading, split_action, with_answer
from inspector.trace.runs import RunHeader, RunStatus
from inspector.trace.skeleton import NO_TIME, ROW, Skeleton

NO_RECORD = -1
BATCH = 2048  # Records that `LogIndex.add` is best given at once.

_RECORD = np.dtype(
    [
        *((name, np.int32) for name in ("run", "reading", "model", "tokens_in", "tokens_out")),
        *((name, np.int64) for name in ("start", "end", "id", "parent", "request")),
        ("step", np.float64),
    ]
)

Table = NDArray[np.void]
_serialize = partial(orjson.dumps, option=orjson.OPT_SORT_KEYS)


class IndexedRun(NamedTuple):
    header: RunHeader
    skeleton: Skeleton
    records: Numbers  # For each row, the numbers of its first record and of the one that ends it.


class LogIndex:
    """Records are numbered in the order in which they are added."""

    def __init__(self, reader: LineReader) -> None:
        self._reader = reader
        self._clock = Clock(reader.mapping.day_first)
        self._run_ids: dict[str, int] = {}
        self._readings: dict[Reading, int] = {}
        self._strings = {"": 0}
        self._batches: list[Table] = []
        self.unread_time = ""  # The first time that could not be read.

    def add(self, records: Sequence[Object]) -> None:
        columns = self._reader.columns(records)
        batch = np.zeros(len(records), _RECORD)
        batch["step"], batch["run"] = np.nan, -1
        readers: dict[str, Callable[[Json], float]] = {
            "run": self._run_number,
            "step": lambda step: float(plain_number(step) or "nan"),
            "id": _key,
            "parent": _key,
            "model": lambda model: self._string(word_of(model)),
            "tokens_in": count_of,
            "tokens_out": count_of,
        }
        for role in readers.keys() & columns.keys():
            batch[role] = each(readers[role], columns[role])
        batch["start"] = batch["end"] = self._times(columns, "time")
        if "duration" in columns:
            lasted = np.array(durations(columns["duration"], self._reader.mapping.duration_unit))
            batch["end"] += np.where(batch["start"] == NO_TIME, 0, lasted)
        if "end" in columns:
            batch["end"] = np.maximum(batch["end"], self._times(columns, "end"))
        batch["request"] = _hash_requests(columns, records)
        batch["reading"] = self._read(columns, records)
        self._batches.append(batch)

    def extend(self, later: "LogIndex") -> None:
        """Add the records of another index, which stays as it is."""
        runs = np.array([*map(self._run_number, later._run_ids), -1])
        readings = np.array(list(map(self._number, later._readings)))
        strings = np.array(list(map(self._string, later._strings)))
        for batch in map(np.copy, later._batches):
            for name, numbers in (("run", runs), ("reading", readings), ("model", strings)):
                batch[name] = numbers[batch[name]]
            self._batches.append(batch)
        self.unread_time = self.unread_time or later.unread_time

    def runs(self, unnamed: RunHeader) -> Iterator[IndexedRun]:
        """`unnamed` is the header of a log that names no run."""
        if not self._batches:
            return
        table, self._batches = np.concatenate(self._batches), []
        table["run"] = assign_runs(table, [reading.phase for reading in self._readings])
        order = in_run_order(table["run"], table["step"], table["start"])
        ends = self._ends(table, order)
        begins = np.ones(len(order), np.bool_)
        begins[ends[ends != NO_RECORD]] = False
        records = np.stack((order, np.where(ends == NO_RECORD, NO_RECORD, order[ends])), axis=1)[begins]
        rows, runs = self._rows(table, records), table["run"][records[:, 0]]
        _mark_retries(rows, runs, table["request"][records[:, 0]])
        stops = np.cumsum(begins)[ends[begins]]  # For a group, the first row after it.
        strings, run_ids = list(self._strings), list(self._run_ids)
        has_parents = table["parent"].any() or (rows["kind"] == Kind.SPAN).any()
        for start, stop in pairwise(run_starts(runs)):
            if has_parents:
                _nest(rows[start:stop], table[records[start:stop, 0]], stops[start:stop] - start)
            header = RunHeader(id=run_ids[runs[start]], name=run_ids[runs[start]]) if run_ids else unnamed
            header.outcome = _outcome(rows[start:stop])
            yield IndexedRun(header, Skeleton(rows[start:stop], strings), records[start:stop])

    def _ends(self, table: Table, order: Numbers) -> Numbers:
        """For each place in `order`, the place of the record that ends its step."""
        ends, known = np.full(len(order), NO_RECORD), list(self._readings)
        if any(map(needs_pairing, known)):
            readings, ids = table["reading"][order], table["id"][order]
            for start, stop in pairwise(run_starts(table["run"][order])):
                found = pairs(
                    [known[number] for number in readings[start:stop].tolist()], ids[start:stop].tolist()
                )
                ends[start:stop][list(found)] = [start + end for end in found.values()]
        return ends

    def _rows(self, table: Table, records: Numbers) -> Table:
        first, paired = records[:, 0], records[:, 1] != NO_RECORD
        last = np.where(paired, records[:, 1], first)
        known, width = list(self._readings), len(self._readings) + 1
        codes = table["reading"][first].astype(np.int64) * width + np.where(
            paired, table["reading"][last] + 1, 0
        )
        distinct, which = np.unique(codes, return_inverse=True)
        steps = [
            whole_step(known[code // width], known[code % width - 1] if code % width else None)
            for code in distinct.tolist()
        ]
        rows = np.zeros(len(records), ROW)
        rows["kind"] = np.array([step.kind for step in steps])[which]
        rows["status"] = np.array([step.status for step in steps])[which]
        rows["name"] = np.array([self._string(step.name) for step in steps])[which]
        rows["parent"], rows["start"] = NO_PARENT, table["start"][first]
        ends = np.where(paired, table["start"][last], table["end"][first])
        open_ended = (rows["status"] == Status.UNFINISHED) | (ends < 0)
        rows["end"] = np.where(open_ended, NO_TIME, np.maximum(ends, rows["start"]))
        for column in ("model", "tokens_in", "tokens_out"):
            stated = np.where(table[column][last], table[column][last], table[column][first])
            rows[column] = np.where(rows["kind"] == Kind.MODEL, stated, 0)
        return rows

    def _times(self, columns: dict[str, list[Json]], role: str) -> Numbers | int:
        if role not in columns:
            return NO_TIME
        values = list(map(_dated, columns[role], columns["date"])) if "date" in columns else columns[role]
        times = self._clock.read_all(values)
        if not self.unread_time:
            unread = (values[at] for at in np.flatnonzero(times == NO_TIME).tolist())
            self.unread_time = next(filter(None, map(word_of, unread)), "")[:60]
        return times

    def _read(self, columns: dict[str, list[Json]], records: Sequence[Object]) -> list[int]:
        lines = self._reader.words(columns, len(records))
        readings = {words: self._reader.reading(Words(*words)) for words in dict.fromkeys(lines)}
        numbers = {words: self._number(reading) for words, reading in readings.items()}
        found = list(map(numbers.__getitem__, lines))
        if judged := {
            numbers[words]: reading for words, reading in readings.items() if reading.kind in JUDGED_KINDS
        }:
            for at, (number, result) in enumerate(
                zip(found, columns.get("output") or repeat(None), strict=False)
            ):
                if (
                    number in judged
                    and (answered := with_answer(judged[number], result, records[at])) is not judged[number]
                ):
                    found[at] = self._number(answered)
        return found

    def _run_number(self, run: Json) -> int:
        return -1 if is_blank(run) else self._run_ids.setdefault(as_text(run).strip(), len(self._run_ids))

    def _number(self, reading: Reading) -> int:
        return self._readings.setdefault(reading, len(self._readings))

    def _string(self, text: str) -> int:
        return self._strings.setdefault(text, len(self._strings))


def _dated(time: Json, date: Json) -> Json:
    return f"{word_of(date)} {time}".strip() if isinstance(time, str) and ":" in time[:3] else time


def _key(value: Json) -> int:
    return 0 if is_blank(value) else fingerprint(as_text(value))


def _hash_requests(columns: dict[str, list[Json]], records: Sequence[Object]) -> list[int] | int:
    """Hash the arguments in each record, or else its first subject column. 0 stands for neither."""
    has_action_objects = dict in set(map(type, columns.get("action", ())))
    has_subjects = bool(list_subject_columns(tuple(set[str]().union(*records))))
    if not (has_action_objects or has_subjects or "input" in columns):
        return 0
    requests = list(columns.get("input") or repeat(None, len(records)))
    for index, request in enumerate(requests if has_action_objects or has_subjects else ()):
        if not request and has_action_objects:
            requests[index] = request = split_action(columns["action"][index])[1]
        if not request and (subjects := list_subject_columns(tuple(records[index]))):
            requests[index] = records[index][subjects[0]]
    try:
        return [xxh3_64_intdigest(_serialize(request)) >> 1 if request else 0 for request in requests]
    except TypeError:  # An integer past 64 bits or a lone surrogate, which only the slower `dumps` accepts.
        return [
            xxh3_64_intdigest(dumps(request, sort_keys=True)) >> 1 if request else 0 for request in requests
        ]


def _mark_retries(rows: Table, runs: Numbers, requests: Numbers) -> None:
    """Mark each call whose predecessor with the same run, name and request hash failed."""
    calls = np.flatnonzero(np.isin(rows["kind"], [*CALL_KINDS, Kind.MODEL]))
    keys = np.stack((requests[calls], rows["name"][calls], runs[calls]))
    order = np.lexsort(keys)
    calls, is_repeat = calls[order], ~np.diff(keys[:, order]).any(axis=0)
    rows["marks"][calls[1:][is_repeat & (rows["status"][calls[:-1]] == Status.ERROR)]] = Mark.RETRY


def _nest(rows: Table, records: Table, stops: Numbers) -> None:
    groups = {row: int(stops[row]) for row in np.flatnonzero(rows["kind"] == Kind.SPAN).tolist()}
    found = dict(parents(records["id"].tolist(), records["parent"].tolist(), groups))
    rows["parent"][list(found)] = list(found.values())


def _outcome(rows: Table) -> RunStatus:
    """As its last step went, or the group that holds that step."""
    last = len(rows) - 1
    while rows["parent"][last] != NO_PARENT:
        last = rows["parent"][last]
    status = int(rows["status"][last])
    if status == Status.ERROR:
        return RunStatus.FAILED
    return RunStatus.UNFINISHED if status == Status.UNFINISHED else RunStatus.OK
