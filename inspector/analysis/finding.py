"""Something about a run that is worth a look."""

from enum import StrEnum

from msgspec import Struct

from inspector.analysis.checks import Check


class Rule(StrEnum):
    """In order of how much each says about a failure."""

    REPEATED_WRITE = "repeated_write"
    APPROVAL = "approval"
    INVENTED = "invented"
    UNKNOWN_TOOL = "unknown_tool"
    AGAINST_SCHEMA = "against_schema"
    LOOP = "loop"
    BROKEN_CHECK = "broken_check"
    FAILED_CALL = "failed_call"
    DISGUISED_ERROR = "disguised_error"
    CUT_OFF = "cut_off"
    UNRESOLVED = "unresolved"
    CRASH = "crash"


class Severity(StrEnum):
    PROBLEM = "problem"
    WARNING = "warning"
    NOTE = "note"  # It was put right, or may be nothing.


class Finding(Struct, frozen=True, kw_only=True):
    rule: Rule
    severity: Severity
    title: str  # Holds no value from this run, so runs that fail alike share it.
    sentence: str
    subject: str = ""  # The tool or endpoint.
    rows: tuple[int, ...] = ()  # The first is the one to show.
    check: Check | None = None  # One that this run breaks.
