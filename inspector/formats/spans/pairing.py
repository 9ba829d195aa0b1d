"""Each tool call with the model call that asked for it and the one that was given its result."""

import numpy as np

from inspector.formats.spans.index import Column, Table
from inspector.formats.spans.table import NONE, SpanTable, mixed
from inspector.trace.events import CALL_KINDS, Kind, Mark, Status
from inspector.trace.skeleton import NO_TIME

_RESULT, _ASK, _TOOL = range(3)
_BY_ID, _BY_ARGUMENTS, _BY_NAME, _BY_HANDOFF = range(4)
_HANDOFF_PREFIX = "transfer_to_"


def pair_tools(table: SpanTable, order: Column) -> None:
    """A call that was asked for and answered, but has no span, gets a row of its own."""
    asks, results = table.mentions[~table.mentions["is_result"]], table.mentions[table.mentions["is_result"]]
    tools = _possible_tools(table, order, asks)
    claims, answer_of = _match(table, order, asks, results, tools)
    rows, claimed = tools[claims != NONE], claims[claims != NONE]
    table["kind"][rows[table["kind"][rows] == Kind.SPAN]] = Kind.TOOL
    row_of = np.full(len(asks), NONE)
    row_of[claimed] = rows  # Of several tries, the result is the last one's.

    unseen = np.flatnonzero((row_of == NONE) & (answer_of != NONE))
    asker, answerer = asks["span"][unseen], results["span"][answer_of[unseen]]
    start = np.maximum(table["start"][asker], table["end"][asker])
    row_of[unseen] = table.append(
        len(unseen),
        **{name: table[name][asker] for name in ("parent", "trace", "run", "position")},
        start=start,
        end=np.where(start == NO_TIME, NO_TIME, np.maximum(start, table["start"][answerer])),
        name=asks["name"][unseen],
        input=asks["input"][unseen],
        kind=Kind.TOOL,
        status=np.where(results["failed"][answer_of[unseen]], Status.ERROR, Status.OK),
        marks=Mark.INFERRED,
    )
    rows, claimed = np.concatenate((rows, row_of[unseen])), np.concatenate((claimed, unseen))
    table["asker"][rows], table["asked"][rows] = asks["span"][claimed], asks["place"][claimed]
    answered = answer_of != NONE
    table["answerer"][row_of[answered]] = results["span"][answer_of[answered]]
    table["answered"][row_of[answered]] = results["place"][answer_of[answered]]


def mark_retries(table: SpanTable, order: Column) -> None:
    """A call is a retry if the last one with its name and input had failed by the time it began."""
    calls = order[np.isin(table["kind"][order], [Kind.MODEL, *CALL_KINDS])]
    keys = mixed(*(table[name][calls] for name in ("run", "kind", "name", "input")))
    alike = np.argsort(keys, kind="stable")
    before, after = calls[alike[:-1]], calls[alike[1:]]
    repeats = (keys[alike[:-1]] == keys[alike[1:]]) & (table["status"][before] == Status.ERROR)
    table["marks"][after[repeats & (table["end"][before] <= table["start"][after])]] |= int(Mark.RETRY)


def _possible_tools(table: SpanTable, order: Column, asks: Table) -> Column:
    """Also plain spans that bear the name of a tool which was asked for, and has no span that says so."""
    kind, named = table["kind"], mixed(table["run"], table["name"])
    asked = mixed(table["run"][asks["span"]], asks["name"])
    is_tool = np.isin(kind, [Kind.TOOL, Kind.RETRIEVAL, Kind.MEMORY])
    unmarked = (kind == Kind.SPAN) & (table["marks"] == 0)
    unmarked &= np.isin(table["name"], asks["name"], kind="table")  # Mostly none is left.
    if unmarked.any():
        unmarked &= np.isin(named, asked) & ~np.isin(named, named[is_tool])
    return np.extract((is_tool | (kind == Kind.DECISION) | unmarked)[order], order)


def _match(
    table: SpanTable, order: Column, asks: Table, results: Table, tools: Column
) -> tuple[Column, Column]:
    """Goes through the run in order. Returns the ask that each tool serves, and each ask's result.

    A tool or a result goes to the nearest earlier ask that has its id, or else its name and arguments, or
    else its name. No Python object is kept for a call, since there may be a million.
    """
    order_of_steps = _steps(table, order, asks, results, tools)
    keys = _numbered_keys(table, asks, results, tools)
    first_result, first_tool = len(asks), len(asks) + len(results)
    unserved = _Stacks(keys, order_of_steps, len(asks))
    unanswered = _Stacks(keys[:_BY_HANDOFF], order_of_steps, len(asks)) if len(results) else unserved
    served, closed, spent = (bytearray(len(asks)) for _ in range(3))  # Has a tool; a result; either.
    claims, answers = np.full(len(tools), NONE), np.full(len(asks), NONE)
    claim, answer = claims.data, answers.data
    by_id, failed = _cells(keys[_BY_ID]), _cells(table["status"][tools] == Status.ERROR)
    failures: dict[int, int] = {}
    for step in _cells(order_of_steps[order_of_steps >= first_result]):
        if step >= first_tool:
            ask = unserved.take(step, (_BY_ID, _BY_ARGUMENTS), served)
            # Clocks differ, so a result may seem to come first; but not with other arguments.
            if ask == NONE:
                ask = unserved.take(step, (_BY_NAME,), spent)
            if ask == NONE:  # The framework tried again, without asking the model.
                ask = failures.pop(by_id[step], NONE)
                if ask == NONE or closed[ask]:
                    continue
            claim[step - first_tool] = ask
            served[ask] = spent[ask] = True
            if failed[step - first_tool]:
                failures[by_id[step]] = ask
        elif (ask := unanswered.take(step, (_BY_ID, _BY_NAME), closed)) != NONE:
            answer[ask] = step - first_result
            closed[ask] = spent[ask] = True
    return claims, answers


def _steps(table: SpanTable, order: Column, asks: Table, results: Table, tools: Column) -> Column:
    """Asks, results and tools, numbered through in that order, as they happened."""
    rank = np.empty(len(table), np.int64)
    rank[order] = np.arange(len(order))
    sizes = len(asks), len(results), len(tools)
    roles, numbers = np.repeat([_ASK, _RESULT, _TOOL], sizes), np.arange(sum(sizes))
    ranks = rank[np.concatenate((asks["span"], results["span"], tools))]
    return np.lexsort((np.where(roles == _ASK, -numbers, numbers), roles, ranks))  # The first ask is on top.


def _numbered_keys(table: SpanTable, asks: Table, results: Table, tools: Column) -> Column:
    """For each step, small numbers that stand for its id, its arguments, its name and its handoff."""
    run = table["run"][np.concatenate((asks["span"], results["span"], tools))]
    call_id, name, arguments = (
        np.concatenate((asks[column], results[column], table[column][tools]))
        for column in ("call_id", "name", "input")
    )
    name[len(name) - len(tools) :][table["kind"][tools] == Kind.DECISION] = NONE
    is_handoff = np.array([text.startswith(_HANDOFF_PREFIX) for text in table.strings])
    has_handoffs = np.isin(run, table["run"][table["kind"] == Kind.DECISION])
    by_name = mixed(run, name)
    by_arguments = np.where(arguments != 0, mixed(by_name, arguments), by_name)
    by_id = np.where(call_id != 0, mixed(run, call_id), by_arguments)
    by_handoff = mixed(run, np.where(is_handoff[name] & has_handoffs, NONE, name))
    keys = np.concatenate((by_id, by_arguments, by_name, by_handoff))
    return np.unique(keys, return_inverse=True)[1].reshape(4, -1)


def _cells(column: Column) -> memoryview:
    """Gives plain numbers, much faster than an array does."""
    return np.ascontiguousarray(column).data


class _Stacks:
    """A stack of asks for each key, as linked cells. Cells are sorted by key, and then by time."""

    def __init__(self, keys: Column, order_of_steps: Column, asks: int) -> None:
        steps = len(order_of_steps)
        times = np.empty(steps, np.int64)
        times[order_of_steps] = np.arange(steps)
        moments = keys * steps + times
        cells = np.sort(moments[:, :asks], axis=None)
        cells = cells[np.diff(cells, prepend=NONE) != 0]
        count = int(keys.max(initial=0)) + 1
        self._keys = [*map(_cells, keys)]
        self._reach = [_cells(cells.searchsorted(own).astype(np.int32)) for own in moments[:_BY_HANDOFF]]
        self._asks = _cells(order_of_steps[cells % max(steps, 1)].astype(np.int32))
        self._below = _cells(np.arange(NONE, len(cells), dtype=np.int32))
        self._unstacked = _cells(cells.searchsorted(np.arange(count) * steps).astype(np.int32))
        self._tops = _cells(np.full(count, NONE, np.int32))

    def take(self, step: int, ways: tuple[int, ...], done: bytearray) -> int:
        """The nearest ask before `step` that is not done, under the first of its keys that has one."""
        for way in ways:
            key, reach = self._keys[way][step], self._reach[way][step]
            cell, below = self._tops[key], self._below
            if (oldest := self._unstacked[key]) < reach:  # Asks have come since this key was last used.
                below[oldest], cell, self._unstacked[key] = cell, reach - 1, reach
            while cell != NONE:
                ask, cell = self._asks[cell], below[cell]
                if not done[ask]:
                    self._tops[key] = cell
                    return ask
            self._tops[key] = NONE
        return NONE
