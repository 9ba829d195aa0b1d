"""Write runs, redacted, as a case file, a report, OpenTelemetry spans or a regression test."""

import argparse
import dataclasses
import sys
from collections import Counter
from contextlib import ExitStack

from msgspec.structs import replace

from inspector.analysis.checks import parse_failure
from inspector.cli.agent_options import add_agent_options, add_output_options, list_input_paths, profile_from
from inspector.cli.partial_reads import report_partial_reads
from inspector.databases.locations import open_source
from inspector.export.cases import Case, cases_of
from inspector.export.writing import Form, export
from inspector.host.errors import ThawpointError
from inspector.host.output import get_descriptor
from inspector.replay.plan import Answer
from inspector.trace.exact_json import unwrap
from inspector.trace.redaction.hints import replay_warning
from inspector.trace.redaction.overrides import Overrides
from inspector.trace.redaction.redactor import Redactor
from inspector.trace.redaction.rules import RedactionRules, load_rules
from inspector.trace.source import Run, Source

_STDOUT_DESCRIPTOR = 1


def configure(parser: argparse.ArgumentParser) -> None:
    def repeatable(name: str, metavar: str, meaning: str) -> None:
        parser.add_argument(name, metavar=metavar, action="append", default=[], help=meaning)

    parser.add_argument("source", metavar="SOURCE", help="a file, folder or database URL")
    parser.add_argument("--as", dest="form", required=True, choices=[form.value for form in Form])
    add_output_options(parser, "the file to write")
    parser.add_argument("--run", metavar="ID", help="only this run, with its replays")
    repeatable("--with", "REPLAY", "a file with replays to include")
    repeatable("--note", "TEXT", "a note for the reader")
    repeatable("--failure", "WHAT", "a check to add: called=TOOL or answer-contains=TEXT must not happen")
    repeatable("--term", "TEXT", "redact this too")
    repeatable("--field", "NAME", "redact the values of this field too")
    repeatable("--keep", "VALUE", "do not redact this value in this export; secrets cannot be kept")
    parser.add_argument("--no-redact", action="store_true", help="take out only secrets")
    repeatable("--answer", "TOOL=VALUE", "for pytest: what a call that the recording lacks returns")
    add_agent_options(parser)


def run(arguments: argparse.Namespace) -> int:
    form, locations = Form(arguments.form), [arguments.source, *vars(arguments)["with"]]
    redactor = Redactor(_rules(arguments), overrides=Overrides(tuple(arguments.keep), tuple(arguments.term)))
    profile = profile_from(arguments) if arguments.profile or arguments.command else None
    with ExitStack() as held:
        sources = [held.enter_context(open_source(location)) for location in locations]
        held.callback(_print_warnings, sources)  # Last, since a database adds warnings as its runs are read.
        runs = [Run(source, summary) for source in sources for summary in source.runs()]
        cases = [_annotated(case, arguments) for case in _chosen(runs, arguments.run, sources[0].label)]
        if form is Form.PYTEST and len(cases) > 1:
            examples = ", ".join(case.original.id for case in cases[:3]) + ", …" * (len(cases) > 3)
            raise ThawpointError(
                f"{sources[0].label} holds several runs ({examples}). Choose one with --run."
            )
        inputs = list_input_paths(arguments, *locations)
        written = export(
            cases, form, arguments.out, redactor, profile=profile, inputs=inputs, force=arguments.force
        )
        warning = replay_warning((case.original for case in cases), redactor)
        if warning and form in (Form.CASE, Form.PYTEST):
            print("thawpoint:", warning, file=sys.stderr)
    kinds = Counter(replacement.label for replacement in redactor.replacements())
    redacted = ", ".join(f"{count} {label}" for label, count in kinds.items()) or "nothing found"
    summary = f"Wrote {', '.join(map(str, written))}. Redacted: {redacted}. Detection can miss values."
    print(summary, file=sys.stderr if get_descriptor(arguments.out) == _STDOUT_DESCRIPTOR else sys.stdout)
    return report_partial_reads(sources, "export")


def _print_warnings(sources: list[Source]) -> None:
    for warning in (warning for source in sources for warning in source.warnings):
        print("thawpoint:", warning, file=sys.stderr)


def _rules(arguments: argparse.Namespace) -> RedactionRules | None:
    if not arguments.no_redact:
        saved = load_rules()
        return RedactionRules(saved.terms, (*saved.fields, *arguments.field))
    if arguments.term or arguments.field:
        raise ThawpointError("--no-redact cannot go with --term or --field.")
    return None


def _chosen(runs: list[Run], run_id: str | None, label: str) -> list[Case]:
    if run_id is not None:
        wanted = {run_id, *(run.header.replay_of for run in runs if run.id == run_id)} - {""}
        runs = [run for run in runs if run.id in wanted or run.header.replay_of == run_id]
    if not runs:
        raise ThawpointError(f"{label} has no run {run_id}." if run_id else f"{label} holds no run.")
    return cases_of(runs)


def _annotated(case: Case, arguments: argparse.Namespace) -> Case:
    return dataclasses.replace(
        case,
        notes="\n\n".join([case.notes, *arguments.note]),
        checks=[*case.checks, *map(parse_failure, arguments.failure)],
        plan=replace(case.plan, answers=[*map(_answer, arguments.answer), *case.plan.answers]),
    )


def _answer(words: str) -> Answer:
    tool, equals, value = words.partition("=")
    if not (tool and equals):
        raise ThawpointError(f"An answer is written TOOL=VALUE, not {words}.")
    return Answer(tool, unwrap(value))
