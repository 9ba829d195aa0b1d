"""The exit status of a command that copied a source of which only a part could be read."""

import sys
from collections.abc import Iterable

from inspector.cli.main import INCOMPLETE
from inspector.trace.source import Source


def report_partial_reads(sources: Iterable[Source], operation: str) -> int:
    """Name each source that lost data on standard error, and return the exit status."""
    status = 0
    for source in (source for source in sources if source.warnings):
        from inspector.formats.read_warnings import reports_loss  # Most sources have no warning.

        if any(map(reports_loss, source.warnings)):
            message = f"The {operation} is incomplete: part of {source.label} could not be read."
            print("thawpoint:", message, file=sys.stderr)
            status = INCOMPLETE
    return status
