"""Replay a run with every boundary frozen but those named: thawpoint replay SOURCE -o OUT -- COMMAND..."""

import argparse
import gc

from inspector.analysis.diff.values import brief
from inspector.cli.agent_options import (
    PassThrough,
    add_agent_options,
    add_output_options,
    check_run_output,
    chosen_run,
    profile_from,
)
from inspector.cli.notices import print_message, print_notices
from inspector.databases.locations import open_source
from inspector.host.errors import ThawpointError
from inspector.replay.boundaries import check_boundary_names
from inspector.replay.conductor import Conductor
from inspector.replay.plan import OnMiss, Plan
from inspector.replay.questions import Ending
from inspector.trace.events import Kind, Status
from inspector.trace.source import Run


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE")
    add_output_options(parser, "the .thaw file to write")
    add("--run", metavar="ID", help="which run, where the source holds several")
    add("--live", action="append", default=[], metavar="NAME", help="let this boundary really run")
    add("--frozen", action="append", default=[], metavar="ENDPOINT", help="keep it frozen inside a live tool")
    add(
        "--allow-write",
        action="append",
        default=[],
        metavar="NAME",
        help="approve one write; repeat for more",
    )
    add("--on-miss", choices=("stop", "live", "recorded"), default="stop")
    add("--unsealed", action="store_true", help="lift the seal, for a live tool that needs more than HTTP")
    add("--time-limit", type=float, default=Plan().time_limit, metavar="SECONDS")
    add_agent_options(parser)


def run(arguments: argparse.Namespace) -> int:
    profile = profile_from(arguments)
    check_run_output(arguments, profile, arguments.source)
    plan = Plan(
        live=arguments.live,
        frozen=arguments.frozen,
        allowed_writes=arguments.allow_write,
        on_miss=OnMiss(arguments.on_miss),
        sealed=not arguments.unsealed,
        time_limit=arguments.time_limit,
    )
    with open_source(arguments.source) as source:
        gc.freeze()  # Or each full collection, and the exit, would walk every imported module.
        original = chosen_run(source, arguments.run)
        check_boundary_names(original, profile, [*plan.live, *plan.frozen])
        conductor = Conductor(
            profile, arguments.out, PassThrough(), original=original, plan=plan, terminal=True
        )
        outcome = conductor.run()
    if outcome.ending is Ending.NOT_STARTED:
        raise ThawpointError(outcome.sentence)
    if outcome.blocked and outcome.ending is Ending.FINISHED:
        print_message(f"{outcome.sentence} {_first_blocked(conductor.snapshot())}")
    elif outcome.exit_status != 0:
        is_stopped = outcome.exit_status is None and outcome.failure
        print_message(f"The replay was stopped. {outcome.sentence}" if is_stopped else outcome.sentence)
    if outcome.stand_ins:
        print_message(f"Warning: Calls that did not run and got a stand-in answer: {outcome.stand_ins}.")
    print_notices(outcome)
    return 1 if outcome.failure else 0


def _first_blocked(replay: Run) -> str:
    first = next(event for _, event in replay.events([Kind.EFFECT]) if event.status is Status.BLOCKED)
    return f"The first was a {first.name} ({brief(first.input)}). {first.note}"
