"""Printing what a trace holds."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout

from inspector.trace.exact_json import Json, as_text


def print_line(line: str) -> None:
    """A trace's text must not steer the terminal."""
    print("".join(letter if letter.isprintable() else " " for letter in line))


def print_json(value: Json) -> None:
    print(as_text(value))


def print_warnings(warnings: Iterable[str]) -> None:
    """Print to standard error, which leaves standard output for results."""
    with redirect_stdout(sys.stderr):
        for warning in warnings:
            print_line(f"thawpoint: Warning: {warning}")
