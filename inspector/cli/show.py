"""List the runs in a file, folder or database, with what went wrong in each."""

import argparse

import msgspec

from inspector.analysis.review import ReviewSettings, compute_findings, load_review_settings
from inspector.cli.output import print_json, print_line
from inspector.databases.locations import open_source
from inspector.trace.exact_json import Json
from inspector.trace.source import Run


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a file, a folder or a database URL")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--no-findings", action="store_true", help="only count, which is much faster")


def run(arguments: argparse.Namespace) -> int:
    settings = None if arguments.no_findings else load_review_settings()
    with open_source(arguments.source) as source:
        runs = (_described(Run(source, summary), settings) for summary in source.runs())
        if arguments.json:
            print_json({"runs": list(runs), "warnings": list(source.warnings)})
            return 0
        for described in runs:
            _print(described)
        for warning in source.warnings:
            print_line(f"Warning: {warning}")
    return 0


def _described(run: Run, settings: ReviewSettings | None) -> dict[str, Json]:
    """Findings are computed only if `settings` is given."""
    summary = run.summary
    return {
        "id": run.id,
        "name": run.header.name,
        "status": summary.status.value,
        "trace_ids": run.header.trace_ids,
        "events": summary.events,
        "model_calls": summary.model_calls,
        "tool_calls": summary.tool_calls,
        "inferred_tool_calls": summary.inferred_tool_calls,
        "errors": summary.errors,
        "tokens": summary.tokens,
        "tools": summary.tools,
        "models": summary.models,
        "findings": msgspec.to_builtins(compute_findings(run, settings)) if settings else [],
        "notices": run.header.notices,
    }


def _print(run: dict[str, Json]) -> None:
    def counted(field: str) -> str:
        words = field.replace("_", " ")
        return f"{run[field]:,} {words.removesuffix('s') if run[field] == 1 else words}"

    print_line(f"{run['id']}  {run['status'].upper()}  {run['name']}")
    print_line("  " + ", ".join(map(counted, ("events", "model_calls", "tool_calls", "errors", "tokens"))))
    for field in ("models", "tools"):
        if run[field]:
            print_line(f"  {field}: {', '.join(run[field])}")
    for finding in run["findings"]:
        print_line(f"  ! {finding['sentence']}")
    for notice in run["notices"]:
        print_line(f"  Warning: {notice}")
