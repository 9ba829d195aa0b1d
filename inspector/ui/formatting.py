"""Numbers, times and states in plain words."""

from datetime import UTC, datetime, tzinfo

from inspector.trace.events import Kind, Origin, Status
from inspector.trace.runs import RunStatus, RunSummary

KIND_NAMES = {
    Kind.SPAN: "Step",
    Kind.MODEL: "Model call",
    Kind.TOOL: "Tool call",
    Kind.RETRIEVAL: "Retrieval",
    Kind.MEMORY: "Memory",
    Kind.HTTP: "HTTP request",
    Kind.USER: "User turn",
    Kind.DECISION: "Decision",
    Kind.PROPOSAL: "Proposal",
    Kind.POLICY: "Policy check",
    Kind.APPROVAL: "Approval",
    Kind.VERIFICATION: "Verification",
    Kind.LOG: "Log line",
    Kind.CLOCK: "Clock",
    Kind.RANDOM: "Random value",
    Kind.OUTPUT: "Printed output",
    Kind.PROMPT: "Prompt template",
    Kind.EFFECT: "Side effect",
}
STATUS_NAMES = {
    Status.OK: "OK",
    Status.ERROR: "Failed",
    Status.UNFINISHED: "Unfinished",
    Status.SKIPPED: "Skipped",
    Status.BLOCKED: "Blocked",
}
STATUS_TONES = {Status.ERROR: "danger", Status.BLOCKED: "warning"}
ORIGIN_NAMES = {
    Origin.NONE: "",
    Origin.RECORDED: "Recorded",
    Origin.LIVE: "Live",
    Origin.EDITED: "Edited",
    Origin.FAULT: "Injected fault",
    Origin.STAND_IN: "Stand-in",
}
ORIGIN_TONES = {Origin.RECORDED: "info", Origin.LIVE: "live"} | dict.fromkeys(
    (Origin.EDITED, Origin.FAULT, Origin.STAND_IN), "warning"
)
RUN_STATUS_NAMES = {
    RunStatus.OK: "OK",
    RunStatus.ERRORS: "Had errors",
    RunStatus.INCOMPLETE: "Incomplete",
    RunStatus.FAILED: "Failed",
    RunStatus.STOPPED: "Stopped",
    RunStatus.UNFINISHED: "Unfinished",
}
SECOND = 10**9

_zone: tzinfo | None = None


def set_time_zone(name: str) -> None:
    """Empty or unknown means this computer's."""
    global _zone
    _zone = UTC if name == "UTC" else None
    if name and not _zone:
        import zoneinfo

        try:
            _zone = zoneinfo.ZoneInfo(name)
        except (zoneinfo.ZoneInfoNotFoundError, ValueError):
            _zone = None


def moment(nanoseconds: int | None, *, exact: bool = False) -> str:
    if nanoseconds is None or not 0 <= nanoseconds < 2**63:
        return ""
    time = datetime.fromtimestamp(nanoseconds // SECOND, UTC).astimezone(_zone)
    day = f"{time.day} {time:%b %Y}"
    if exact:
        return f"{day}, {time:%H:%M:%S}.{nanoseconds % SECOND // 10**6:03} {time:%Z}"
    return f"{day}, {time:%H:%M}"


def brief_moment(nanoseconds: int | None) -> str:
    """Without the year."""
    day, _, time = moment(nanoseconds).partition(", ")
    return f"{day.rpartition(' ')[0]} {time}".strip()


def duration(nanoseconds: float | None) -> str:
    if nanoseconds is None:
        return ""
    if nanoseconds <= 0:
        return "0 ms"
    for unit, scale, below in (("ns", 1, 999.5), ("µs", 1e3, 999.5), ("ms", 1e6, 999.5), ("s", 1e9, 59.5)):
        if (amount := nanoseconds / scale) < below:
            return f"{amount:.{1 if amount < 9.95 and scale > 1 else 0}f} {unit}"
    minutes, seconds = divmod(round(nanoseconds / SECOND), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def rounded(number: int) -> str:
    for suffix, scale in (("M", 10**6), ("k", 10**3)):
        if number >= scale:
            return f"{number / scale:.{1 if number < 10 * scale else 0}f}{suffix}"
    return str(number)


def money(dollars: float | None) -> str:
    if dollars is None:
        return ""
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:.4f}" if 0 < dollars < 0.01 else f"${dollars:,.2f}"


def size(byte_count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if byte_count >= scale:
            return f"{byte_count / scale:.1f} {unit}"
    return count(int(byte_count), "byte")


def one_line(text: str, limit: int = 200) -> str:
    words = " ".join(text[: limit * 4].split())
    return words[:limit] + "…" * (len(words) > limit or len(text) > limit * 4)


def run_title(summary: RunSummary) -> str:
    return one_line(summary.header.name or summary.id)


def joined(*facts: str) -> str:
    return "  ·  ".join(filter(None, facts))
