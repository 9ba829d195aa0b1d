"""Findings across a source's runs: the run list grouped by failure, and the nearest good run."""

from collections.abc import Iterator, Sequence

from inspector.analysis.grouping import group_failures, nearest_good_run
from inspector.trace.query import RunQuery
from inspector.trace.runs import RunStatus, RunSummary
from inspector.trace.source import Run, Source
from inspector.ui.findings.review import giving_way
from inspector.ui.tasks import Job

_COMPLETED = RunQuery(statuses=frozenset({RunStatus.OK, RunStatus.ERRORS}), limit=20_000)


def with_progress(runs: Sequence[Run], job: Job) -> Iterator[Run]:
    for done, run in enumerate(runs):
        job.progress(done / len(runs))
        yield Run(run.source, run.summary)  # A copy, so that its skeleton is dropped once it is read.


def by_failure(source: Source, summaries: list[RunSummary], job: Job) -> list[tuple[str, list[RunSummary]]]:
    runs = with_progress([Run(source, summary) for summary in summaries], job)
    return group_failures(runs, pause=giving_way(job))


def nearest_among(run: Run, sources: list[Source], job: Job) -> Run | None:
    others = (Run(source, summary) for source in sources for summary in source.runs(_COMPLETED))
    return nearest_good_run(run, others, pause=giving_way(job))
