"""Comparing runs that different tools recorded: what only one of them can see is no difference."""

import re

from inspector.analysis.diff.digests import lone_value
from inspector.analysis.diff.payloads import ANSWER_PARTS
from inspector.analysis.diff.values import ABSENT, RESULT, Change
from inspector.trace.equality import Equality, are_equal
from inspector.trace.events import CALL_KINDS, Event, Kind, Mark, Origin, Status
from inspector.trace.exact_json import Json, as_text, unwrap
from inspector.trace.runs import RunStatus
from inspector.trace.search import texts_in
from inspector.trace.source import Run

UNSEEN = "Recorded differently"

_MODEL_DECORATION = re.compile(r"^.*[/:]|-\d{4}-?\d\d-?\d\d$|-latest$")
_PRINTED_FIELD = re.compile(r"""\b(\w+)=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,)]*)""")
_WORD = re.compile(r"(?:(?<!\w)-)?\d+(?:\.\d+)?(?!\w)|\w+")
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}


def recorded_alike(left: Run, right: Run) -> bool:
    """Other tools' traces are taken to be alike unless they name two tracers, or share no grouping span."""
    ours = [is_ours(run) for run in (left, right)]
    if any(ours):
        return all(ours)
    if not (left.summary.model_calls and right.summary.model_calls):
        return True
    if _tracer(left) != _tracer(right):
        return False
    first, second = (
        {run.skeleton.name(row) for row in run.skeleton.rows_of([Kind.SPAN])} for run in (left, right)
    )
    return not (first and second and first.isdisjoint(second))


def is_ours(run: Run) -> bool:
    return bool(run.header.recorded_here or run.header.replay_of)


def _tracer(run: Run) -> Json:
    """The OpenTelemetry scope of the first model call."""
    raw = run.event(run.skeleton.rows_of([Kind.MODEL])[0]).raw
    scope = raw.get("scope") if isinstance(raw, dict) else None
    return scope.get("name") if isinstance(scope, dict) else None


def own_rows(run: Run) -> list[int]:
    """Without second records of a call, and what stands in for a missing parent."""
    rows: list[int] = (run.skeleton["marks"] & (Mark.DOUBLE | Mark.PLACEHOLDER) == 0).nonzero()[0].tolist()
    return rows


def rows_both_see(run: Run, other: Run) -> list[int]:
    """Calls, and whatever a replay refused, since that is where it left the recording."""
    kinds = {Kind.MODEL, Kind.TOOL} | {kind for kind in CALL_KINDS if other.skeleton.rows_of([kind])}
    blocked = (run.skeleton["status"] == Status.BLOCKED).nonzero()[0].tolist()
    return sorted({*run.skeleton.rows_of(kinds), *blocked})


def same_ending(left: Run, right: Run) -> bool:
    """A tracer may miss that its process died, but then it has at least seen a step fail."""
    outcomes = {left.header.outcome, right.header.outcome}
    failed_steps = left.summary.errors and right.summary.errors
    return len(outcomes) == 1 or (RunStatus.STOPPED not in outcomes and bool(failed_steps))


def is_unseen(change: Change, left: Event, right: Event, replayed: bool, are_ours: tuple[bool, bool]) -> bool:
    """`replayed` means that one run is a replay of the other. `are_ours` has `is_ours` for each run."""
    part, sides = change.path[0], (change.left, change.right)
    lacking = any(side is ABSENT or side is None for side in sides)
    # Our own recordings hold whole requests, so what they lack was not sent.
    was_dropped = any(side is ABSENT and is_own for side, is_own in zip(sides, are_ours, strict=True))
    if part in ANSWER_PARTS and replayed and Origin.RECORDED in (left.origin, right.origin):
        return True
    match part:
        case "outcome":
            return False
        case "model":
            return lacking or len({_MODEL_DECORATION.sub("", side) for side in sides}) == 1
        case "settings":
            are_numbers = all(type(side) in (int, float) for side in sides)
            are_alike = type(change.left) is type(change.right) and type(change.left) in (str, bool)
            return not (are_numbers or are_alike) or (are_alike and same_words(*sides))
        case "request":  # Compared only where both sources recorded the request body.
            return False
        case "other_choices":
            return lacking or same_words(*sides)
        case "headers":
            return lacking and not was_dropped
        case "tools" if was_dropped and len(change.path) <= 2:
            return False
        case "tools" if left.exchange and right.exchange:
            return False
        case "tools":
            return lacking or change.path[2:] != ("description",) or same_words(*sides)
        case "reply":
            whole = len(change.path) == 1 or change.path[1] == "reasoning"
            return (lacking and whole) or _is_incomplete(left, right) or same_words(*sides)
        case "messages":
            lacks_instructions = lacking and change.path[-1] in (
                ("attachment",) if was_dropped else ("system", "attachment")
            )
            return lacks_instructions or _is_incomplete(left, right) or same_words(*sides)
        case "arguments" if len(change.path) == 1:
            return lacking or same_words(*map(lone_value, sides))
        case "arguments" | "result" | "documents" | "templates":
            return (lacking and len(change.path) == 1) or same_words(*sides)
    return True


def _is_incomplete(*events: Event) -> bool:
    return any(not event.call or event.call.incomplete or not event.call.messages for event in events)


def same_words(left: Json, right: Json) -> bool:
    """Whether two values are one, as JSON, as Python prints it, or wrapped in text blocks."""
    if left is ABSENT or right is ABSENT:
        return False
    left, right = without_wrapping(left), without_wrapping(right)
    if are_equal(left, right, Equality.COERCED):
        return True
    if isinstance(right, str):
        left, right = right, left
    if not isinstance(left, str):
        return False
    if not isinstance(right, dict | list):
        return _plain(left) == _plain(right)
    # What Python prints of an object has its values in order, among the names of its fields.
    words = (_PYTHON_WORDS.get(word, word) for word in _split_words(left))
    values = [word for text in texts_in(right) for word in _split_words(text)]
    return bool(values) and "=" in left and all(value in words for value in values)


def _split_words(text: str) -> list[str]:
    """A number keeps its sign and its fraction, and loses trailing zeros."""
    return [word.rstrip("0").rstrip(".") if "." in word else word for word in _WORD.findall(text)]


def _plain(value: Json) -> str:
    text = " ".join(as_text(value).split()).strip("\"'")
    return _PYTHON_WORDS.get(text, text)


def without_wrapping(result: Json) -> Json:
    """MCP and several frameworks hand a result over as a list of text blocks."""
    value = unwrap(result)
    if isinstance(value, dict) and value.keys() & {"isError", "structuredContent", "tool_call_id"}:
        value = unwrap(value.get("content", value))
    blocks = value if isinstance(value, list) else [value]
    if blocks and all(
        isinstance(block, dict) and str(block.get("type")).endswith("text") for block in blocks
    ):
        return unwrap("".join(as_text(block.get("text", block)) for block in blocks))
    return value


def plain_answers(left: dict[str, Json], right: dict[str, Json]) -> tuple[dict[str, Json], dict[str, Json]]:
    if RESULT not in left or RESULT not in right:
        return left, right
    first, second = without_wrapping(left[RESULT]), without_wrapping(right[RESULT])
    return left | {RESULT: _as_fields(first, second)}, right | {RESULT: _as_fields(second, first)}


def _as_fields(printed: Json, like: Json) -> Json:
    """Reads `Customer(id='C-1', status='active')` by the keys of `like`, so that a change has a name."""
    if not isinstance(printed, str) or not isinstance(like, dict) or not like:
        return printed
    literals = dict(_PRINTED_FIELD.findall(printed))
    if literals.keys() != like.keys():
        return printed
    values = unwrap(f"[{', '.join(literals.values())}]")
    return dict(zip(literals, values, strict=False)) if isinstance(values, list) else printed
