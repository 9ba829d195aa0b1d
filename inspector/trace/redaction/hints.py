"""What the user should know before a redacted run leaves."""

from collections.abc import Iterable

from inspector.trace.redaction.redactor import Redactor
from inspector.trace.source import Run


def replay_warning(runs: Iterable[Run], redactor: Redactor) -> str:
    """Empty unless redaction changes a name that the agent's code goes by."""
    renamed = next((tool for run in runs for tool in run.summary.tools if redactor.is_private(tool)), "")
    return renamed and f"Redaction renames the tool {renamed}, so this can be read but not replayed."
