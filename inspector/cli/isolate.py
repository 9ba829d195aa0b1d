"""Find which boundary, thawed, makes a failure go away. Nothing is written."""

import argparse
import sys
from collections.abc import Callable
from contextlib import redirect_stdout

from inspector.analysis.checks import parse_failure
from inspector.analysis.diff.rules import load_rules
from inspector.analysis.judging import judge
from inspector.cli.agent_options import add_agent_options, chosen_run, profile_from
from inspector.cli.output import print_json, print_line, print_warnings
from inspector.databases.locations import open_source
from inspector.replay.isolation.answer import Answer
from inspector.replay.isolation.search import FEWEST_REPEATS, REPEATS, Question, Search
from inspector.replay.plan import Answer as TypedAnswer
from inspector.replay.plan import Plan
from inspector.replay.trial_access import Access
from inspector.replay.trial_runner import PARALLEL, TrialRunner
from inspector.replay.trials import Trial, broken_by
from inspector.trace.exact_json import unwrap


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE")
    add("--run", metavar="ID", help="which run, where the source holds several")
    add("--failure", required=True, metavar="called=TOOL|answer-contains=TEXT", help="what went wrong")
    add("--read", action="append", default=[], metavar="NAME", help="confirm that this boundary only reads")
    add(
        "--answer",
        type=_typed_answer,
        action="append",
        default=[],
        metavar="TOOL=RESULT",
        help="for a call that was never recorded; JSON or text",
    )
    add(
        "--repeats",
        type=_at_least(FEWEST_REPEATS),
        default=REPEATS,
        metavar="N",
        help="trials for each count",
    )
    add("--budget", type=_at_least(1), metavar="N", help="the most trials in all")
    add("--parallel", type=_at_least(1), default=PARALLEL, metavar="N", help="the most trials at a time")
    add(
        "--time-limit", type=_at_least(1), default=Plan().time_limit, metavar="SECONDS", help="for each trial"
    )
    add("--json", action="store_true", help="print the result as JSON, and nothing else on standard output")
    add_agent_options(parser)


def run(arguments: argparse.Namespace) -> int:
    check, profile = parse_failure(arguments.failure), profile_from(arguments)
    profile.reads = [*profile.reads, *arguments.read]
    with open_source(arguments.source) as source:
        original = chosen_run(source, arguments.run)
        warnings = [*source.warnings, *original.header.notices]
        print_warnings(warnings)
        with TrialRunner(original, profile, [check]) as runner:
            access = runner.access
            _explain_reads(arguments.read, access)
            question = Question(
                original,
                broken_by(original, [check]),
                access.reads,
                access.writers,
                Plan(time_limit=arguments.time_limit, answers=arguments.answer),
                arguments.repeats,
                load_rules(),
                access.uncalled_reads,
            )
            answer = Search(question, runner, arguments.budget, arguments.parallel, _show_progress).run()
        if not question.failure:
            answer.notes.append(judge(check, original).sentence)
    if answer.unanswered:
        answer.notes.append(f"To let the trials go on, add --answer '{answer.unanswered.boundary}=RESULT'.")
    with redirect_stdout(sys.stderr if arguments.json else sys.stdout):
        for line in _lines(answer):
            print_line(line)
    if arguments.json:
        print_json(
            {
                "verdict": answer.verdict.value,
                "boundaries": answer.boundaries,
                "trials": answer.trials,
                "warnings": warnings,
            }
        )
    return 0


def _explain_reads(names: list[str], access: Access) -> None:
    with redirect_stdout(sys.stderr):
        for name in names:
            if reason := access.why_frozen(name):
                print_line(f"thawpoint: {name} stays frozen: {reason}.")
            elif name in access.uncalled_reads:
                known = ", ".join(boundary.name for boundary in access.lookups) or "none"
                print_line(f"thawpoint: This run never called {name}. Its possible reads: {known}.")


def _show_progress(stage: str, trial: Trial) -> None:
    if sys.stderr.isatty():
        with redirect_stdout(sys.stderr):
            print_line(f"{stage}: {trial.result}")


def _lines(answer: Answer) -> list[str]:
    evidence = [f"  {stage}: {', '.join(tally.counts)}" for stage, tally in answer.evidence]
    return [answer.sentence, *evidence, *answer.consequences, *answer.notes, f"Trials: {answer.trials}"]


def _typed_answer(text: str) -> TypedAnswer:
    tool, equals, result = text.partition("=")
    if not (equals and tool.strip()):
        raise argparse.ArgumentTypeError("must be TOOL=RESULT")
    return TypedAnswer(tool.strip(), unwrap(result))


def _at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return number
