"""Assigns each log record that has no run id to a run."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from inspector.formats.logs.flat.ordering import Numbers
from inspector.trace.marks import Phase

NO_RUN = -1


def assign_runs(table: NDArray[np.void], phases: Sequence[Phase]) -> Numbers:
    """Return the run of each record in `table`. `phases` is indexed by its `reading` column.

    A record without a run joins the run that owns its parent id or its own id. Failing that, it joins the
    run of the record before it, as under a merged cell.
    """
    runs = table["run"].copy()
    has_id = (table["id"] != 0) | (table["parent"] != 0)
    if (has_id & (runs == NO_RUN)).any() and runs.max() > 0:
        records = table[has_id]
        runs[has_id] = _resolve_by_id(
            records["run"].tolist(),
            _fill_forward(runs)[has_id].tolist(),
            records["id"].tolist(),
            records["parent"].tolist(),
            [phases[reading] for reading in records["reading"].tolist()],
        )
    return _fill_forward(runs)


def _fill_forward(runs: Numbers) -> Numbers:
    previous = np.maximum.accumulate(np.where(runs == NO_RUN, 0, np.arange(len(runs))))
    filled: Numbers = np.maximum(runs[previous], 0)
    return filled


def _resolve_by_id(
    runs: list[int], default_runs: list[int], ids: list[int], parent_ids: list[int], phases: list[Phase]
) -> list[int]:
    """Return `runs` with NO_RUN replaced where an id determines the run. An id of 0 is absent.

    Runs may reuse ids, such as `call_1`, so the nearest earlier use counts, or else the first later one.
    """
    named = [index for index in reversed(range(len(runs))) if runs[index] != NO_RUN]
    owners = {parent_ids[index]: runs[index] for index in named} | {
        ids[index]: runs[index] for index in named
    }
    owners.pop(0, None)
    started: set[int] = set()
    unresolved = []
    for index, (record_id, parent_id, phase) in enumerate(zip(ids, parent_ids, phases, strict=True)):
        if runs[index] == NO_RUN:
            is_reused_id = phase is Phase.START and record_id in started
            runs[index] = owners.get(parent_id, NO_RUN if is_reused_id else owners.get(record_id, NO_RUN))
        if runs[index] == NO_RUN:
            unresolved.append(index)
        if record_id and phase is Phase.START:
            started.add(record_id)
            owners[record_id] = default_runs[index] if runs[index] == NO_RUN else runs[index]
        elif record_id and runs[index] != NO_RUN:
            owners[record_id] = runs[index]
    # These may precede a parent, or the start of their call, that has no run id either.
    for index in reversed(unresolved):
        own_run = owners.get(ids[index], NO_RUN) if phases[index] is Phase.RESULT else NO_RUN
        runs[index] = owners.get(parent_ids[index], own_run)
        if ids[index] and runs[index] != NO_RUN:
            owners[ids[index]] = runs[index]
    return runs
