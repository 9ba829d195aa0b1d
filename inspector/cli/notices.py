"""Prints the notices of a recording or replay."""

import sys
from contextlib import redirect_stdout

from inspector.cli.output import print_line
from inspector.replay.questions import Outcome


def print_message(message: str) -> None:
    """Write one line to standard error, without control characters."""
    with redirect_stdout(sys.stderr):
        print_line(f"thawpoint: {message}")


def print_notices(outcome: Outcome) -> None:
    for notice in outcome.notices:
        print_message(notice if notice in outcome.failure else f"Warning: {notice}")
