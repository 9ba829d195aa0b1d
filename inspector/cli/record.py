"""Run an agent for real, writes included, and record it: thawpoint record -o OUT -- COMMAND..."""

import argparse
import gc
import math

from inspector.cli.agent_options import (
    PassThrough,
    add_agent_options,
    add_output_options,
    check_run_output,
    profile_from,
)
from inspector.cli.notices import print_message, print_notices
from inspector.host.errors import ThawpointError
from inspector.replay.conductor import Conductor
from inspector.replay.plan import Plan
from inspector.replay.questions import Ending, Write


class _AsIfUnwatched(PassThrough):
    def approve(self, write: Write) -> bool:
        """Whoever types the agent's command means it to run as it always does."""
        return True


def configure(parser: argparse.ArgumentParser) -> None:
    add_output_options(parser, "the .thaw file to write")
    parser.add_argument("--input", default="", metavar="TEXT", help="the run's input, such as a ticket")
    parser.add_argument("--time-limit", type=float, default=math.inf, metavar="SECONDS")
    add_agent_options(parser)


def run(arguments: argparse.Namespace) -> int:
    gc.freeze()  # Or each full collection, and the exit, would walk every imported module.
    plan = Plan(time_limit=arguments.time_limit)
    profile, observer = profile_from(arguments), _AsIfUnwatched()
    check_run_output(arguments, profile)
    outcome = Conductor(
        profile, arguments.out, observer, plan=plan, input=arguments.input, terminal=True
    ).run()
    if outcome.ending is Ending.NOT_STARTED:
        raise ThawpointError(outcome.sentence)
    if outcome.ending is not Ending.FINISHED:
        print_message(outcome.sentence)
    print_notices(outcome)
    return 1 if outcome.exit_status is None else outcome.exit_status
