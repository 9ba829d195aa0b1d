"""What a diff could not compare: input that was not read, and content that the tracer cut."""

from typing import NamedTuple

from inspector.analysis.diff.recorders import is_ours
from inspector.analysis.diff.steps import Steps
from inspector.analysis.wording import listed
from inspector.formats.read_warnings import reports_loss
from inspector.trace.events import CALL_KINDS, Kind
from inspector.trace.source import Run


class Completeness(NamedTuple):
    warnings: list[str]
    loss_warnings: list[str]


def assess_completeness(
    runs: tuple[Run, Run], steps: tuple[Steps, Steps], names: tuple[str, str], has_differences: bool
) -> Completeness:
    """`names` are what the warnings call the runs.

    A diff skips the events whose records are identical. Without `has_differences` the verdict depends on
    those too, so the calls of another tool's trace are read here.
    """
    warnings = [warning for run in runs for warning in run.source.warnings]
    loss_warnings = list(filter(reports_loss, warnings))
    for run, side, name in zip(runs, steps, names, strict=True):
        warnings += (f"In the {name}: {notice}" for notice in run.header.notices)
        # The events that the second run has not read are identical to events of the first.
        if not has_differences and side is steps[0] and not is_ours(run):
            side.read(run.skeleton.rows_of([Kind.MODEL, *CALL_KINDS]))
        if not has_differences and (rows := sorted(side.digests.rows_without_messages)):
            warnings.append(f"The {name} has no model messages to compare at {_format_steps(rows)}.")
        if rows := sorted(side.digests.truncated_rows):
            warnings.append(
                f"In the {name}, part of the content is missing or cut off at {_format_steps(rows)}."
            )
            loss_warnings.append(warnings[-1])
    return Completeness(list(dict.fromkeys(warnings)), loss_warnings)


def _format_steps(rows: list[int]) -> str:
    return f"{'step' if len(rows) == 1 else 'steps'} {listed([f'{row + 1:,}' for row in rows])}"
