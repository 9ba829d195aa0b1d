"""Findings and grouping.

Each reads and decodes the payloads of an open file. In the window they run in the background.
"""

from functools import partial

from inspector.analysis.grouping import group_failures, nearest_good_run
from inspector.analysis.review import compute_findings
from inspector.formats.opening import open_path
from tests.benchmarks.measuring import Figure, timed


def figures(bench):
    for shape in ("deep", "huge"):
        with open_path(bench.workload(shape)) as source:
            run = source.run(source.runs()[0].id)
            seconds = timed(partial(compute_findings, run))
        each = f"{seconds / run.summary.events * 1e6:.0f} µs an event"
        yield Figure(f"Findings and approval audit of {shape}", seconds, "s", note=each)
    with open_path(bench.workload("wide")) as source:
        runs = [source.run(summary.id) for summary in source.runs()]
        yield Figure("Group the runs of wide by failure", timed(partial(group_failures, runs)), "s")
        yield Figure(
            "Find the nearest good run in wide", timed(partial(nearest_good_run, runs[0], runs)), "s"
        )
