"""Tells a read warning about lost data from one about data that was kept."""

from inspector.formats.logs.flat.mapping import ADVICE

# A read warning means lost data unless it contains one of these. An unknown warning is taken as a loss.
_LOSSLESS_WARNINGS = (
    "plain text, which is kept with the event before it.",
    " is not a trace: it looks like ",
    "the id of another span. Children are shown under the first.",
    "parents that go round in a circle",
    "of its traces outside the database, so they are not listed.",
)


def reports_loss(warning: str) -> bool:
    return not warning.endswith(ADVICE) and not any(text in warning for text in _LOSSLESS_WARNINGS)
