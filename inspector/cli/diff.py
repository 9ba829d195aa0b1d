"""Compare two runs. Exits 0 when they are the same, 1 when they differ, and 2 when that cannot be told."""

import argparse
from contextlib import suppress

from inspector.analysis.diff.result import Difference, RunDiff, State, describe
from inspector.analysis.diff.rules import load_rules
from inspector.analysis.diff.runs import diff_runs
from inspector.cli.output import print_json, print_line, print_warnings
from inspector.databases.locations import open_source
from inspector.host.errors import ThawpointError
from inspector.trace.exact_json import Json
from inspector.trace.query import RunQuery
from inspector.trace.source import Run, Source

_MOST_LISTED = 30
_MOST_FIELDS = 5
_MOST_CANDIDATES = 1000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a file, folder or database URL")
    parser.add_argument(
        "b", metavar="B", help="another; if it holds a replay of a run in A, those two are compared"
    )
    parser.add_argument("--run-a", metavar="ID", help="which run of A")
    parser.add_argument("--run-b", metavar="ID", help="which run of B")
    parser.add_argument("--no-ignore", action="store_true", help="use none of the ignore rules")
    parser.add_argument(
        "--all", action="store_true", help=f"list every difference, not the first {_MOST_LISTED}"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    rules = () if arguments.no_ignore else load_rules()
    with open_source(arguments.a) as a, open_source(arguments.b) as b:
        diff = diff_runs(*_choose(a, arguments.run_a, b, arguments.run_b), rules)
        if arguments.json:
            print_warnings(diff.warnings)
            print_json(_as_json(diff, arguments.all))
        else:
            _print(diff, None if arguments.all else _MOST_LISTED)
        if not diff.same and not diff.differences:
            raise ThawpointError(f"The runs cannot be compared in full. {diff.loss_warnings[0]}")
        return 0 if diff.same else 1


def _choose(a: Source, a_id: str | None, b: Source, b_id: str | None) -> tuple[Run, Run]:
    lefts, rights = _candidates(a, a_id), _candidates(b, b_id)
    if len(lefts) == len(rights) == 1:
        return lefts[0], rights[0]
    couples = _with_originals(rights, a, a_id) or [pair[::-1] for pair in _with_originals(lefts, b, b_id)]
    if len(couples) == 1:
        return couples[0]
    if couples:
        lefts, rights = ([*{run.id: run for run in side}.values()] for side in zip(*couples, strict=True))
    source, runs, option = (b, rights, "--run-b") if len(rights) > 1 else (a, lefts, "--run-a")
    examples = ", ".join(run.id for run in runs[:3]) + ", …" * (len(runs) > 3)
    raise ThawpointError(f"{source.label} holds several runs ({examples}). Choose one with {option}.")


def _candidates(source: Source, run_id: str | None) -> list[Run]:
    if run_id is not None:
        return [source.run(run_id)]
    runs = [Run(source, summary) for summary in source.runs(RunQuery(limit=_MOST_CANDIDATES))]
    if not runs:
        raise ThawpointError(f"{source.label} holds no run.")
    return runs


def _with_originals(replays: list[Run], source: Source, chosen: str | None) -> list[tuple[Run, Run]]:
    couples = []
    for replay in replays:
        if (original := replay.header.replay_of) and chosen in (None, original):
            with suppress(ThawpointError):  # Its original is elsewhere.
                couples.append((source.run(original), replay))
    return couples


def _as_json(diff: RunDiff, every_difference: bool) -> Json:
    def place(difference: Difference | None) -> Json:
        return difference and {"boundary": difference.boundary, "field": difference.field}

    result = {
        "same": diff.same,
        "first_difference": place(diff.first),
        "first_lasting_difference": place(diff.first_lasting),
        "warnings": diff.warnings,
    }
    if every_difference:
        result["differences"] = [place(diff.difference(index)) for index in diff.differences]
    return result


def _print(diff: RunDiff, limit: int | None) -> None:
    lines = [f"Warning: {warning}" for warning in diff.warnings] + ([diff.note] if diff.note else [])
    if diff.first is None:
        lines.append(diff.verdict)
    else:
        lasting = diff.first_lasting.sentence if diff.first_lasting else "none, the runs come to the same"
        lines += [f"First difference: {diff.first.sentence}", f"First lasting difference: {lasting}", ""]
    for index in diff.differences[:limit]:
        pair = diff.pairs[index]
        indent = "  " * pair.depth
        if pair.state is State.CHANGED:
            changes = [change for change in diff.changes(index) if change.counts]
            lines.append(f"~ {indent}{pair.boundary}")
            lines += [f"    {indent}{change.field} {describe(change)}" for change in changes[:_MOST_FIELDS]]
            if len(changes) > _MOST_FIELDS:
                lines.append(f"    {indent}and {len(changes) - _MOST_FIELDS:,} more")
        else:
            lines.append(
                f"{'-' if pair.state is State.LEFT_ONLY else '+'} {indent}{diff.difference(index).sentence}"
            )
    if limit is not None and len(diff.differences) > limit:
        lines.append(f"{len(diff.differences) - limit:,} more differences; --all lists them.")
    for line in lines:
        print_line(line)
