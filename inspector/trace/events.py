"""One step of a run, with its payload."""

from enum import IntEnum, IntFlag

import msgspec
from msgspec import Struct

from inspector.trace.exact_json import Json
from inspector.trace.messages import ModelCall

NO_PARENT = -1


class Kind(IntEnum):
    SPAN = 0  # Groups other events, or is nothing that we know.
    MODEL = 1
    TOOL = 2
    RETRIEVAL = 3
    MEMORY = 4
    HTTP = 5
    USER = 6
    DECISION = 7  # Named retry, fallback, escalate, stop or handoff.
    PROPOSAL = 8
    POLICY = 9
    APPROVAL = 10
    VERIFICATION = 11
    LOG = 12
    CLOCK = 13
    RANDOM = 14
    OUTPUT = 15  # Named stdout or stderr.
    PROMPT = 16  # A template being filled: `input` is {"template", "variables"}.
    EFFECT = 17  # A socket, subprocess, file or database write, which the guard saw or blocked.


class Status(IntEnum):
    OK = 0
    ERROR = 1  # The source marks it as failed.
    UNFINISHED = 2
    SKIPPED = 3  # Inside a frozen call, so it did not happen this time.
    BLOCKED = 4  # Refused by the guard or the user, or left unanswered after a miss.


class Origin(IntEnum):
    """Where a replayed event's answer came from."""

    NONE = 0
    RECORDED = 1
    LIVE = 2
    EDITED = 3
    FAULT = 4
    STAND_IN = 5


class Mark(IntFlag):
    INFERRED = 1  # Had no record of its own, and was rebuilt from messages.
    DOUBLE = 2  # A second record of a call that another event stands for. Its kind is SPAN.
    PLACEHOLDER = 4  # Stands for a parent that the trace lacks.
    RETRY = 8  # Repeats a failed call before it.


class Failure(Struct, omit_defaults=True):
    message: str = ""
    type: str = ""
    stack: str = ""


class Document(Struct, omit_defaults=True):
    content: str = ""
    id: str = ""
    score: float | None = None
    metadata: Json = None


class WireFormat(Struct, omit_defaults=True, kw_only=True):
    """How a recorded response was transmitted, so that a frozen replay can transmit it the same way."""

    version: str = "HTTP/1.1"
    reason: str = "OK"
    header_names: str = ""  # In their original case, separated by spaces. Empty if all are lower case.
    content_encoding: str = ""  # The content codings that were removed to get `Exchange.response`.
    chunk_sizes: list[int] = []
    abandoned: bool = False  # The agent closed the response before its end.
    partial: bool = False  # `Exchange.response` lacks received data that was undecodable or too large.


class Exchange(Struct, omit_defaults=True, kw_only=True):
    """An HTTP request and its response. Header names are in lower case.

    Bytes are held as text with the `surrogateescape` handler, so that any body survives.
    """

    method: str
    url: str
    headers: list[tuple[str, str]] = []
    body: Json = None  # Decoded where it is a JSON object or list; otherwise text.
    status: int = 0  # 0: no response came.
    response_headers: list[tuple[str, str]] = []
    response: str = ""  # Uncompressed, and otherwise as it came: a stream is its event text.
    wire: WireFormat | None = None  # None if the response was imported or synthesized.
    # The compressed body, from `content_coding.encrypt_body`. Whatever changes `response` must clear it.
    encoded_response: str = ""


class Event(Struct, omit_defaults=True, kw_only=True):
    """Its row in the run's skeleton is its identity and its order."""

    kind: Kind
    name: str  # A tool's public name, for a tool call.
    parent: int = NO_PARENT  # Always an earlier row.
    start: int | None = None  # Unix nanoseconds.
    end: int | None = None
    status: Status = Status.OK
    origin: Origin = Origin.NONE
    marks: int = 0
    error: Failure | None = None
    call_id: str = ""  # The id under which the model asked for this tool call.
    input: Json = None  # A tool's arguments, a query, a user's or a log's text.
    output: Json = None
    call: ModelCall | None = None  # With an `exchange`, always what the providers package reads from it.
    exchange: Exchange | None = None
    documents: list[Document] = []
    types: Json = None  # Names of the Python types behind `output` or `error`, for a frozen answer.
    note: str = ""  # What Thawpoint has to say about it, such as why a replay stopped here.
    attributes: dict[str, Json] = {}
    raw: Json = None  # The source's own record.


_ENUMS: dict[str, type[IntEnum]] = {"kind": Kind, "status": Status, "origin": Origin}
_FIXED_BOUNDARIES = {Kind.MODEL: "model", Kind.USER: "user", Kind.CLOCK: "clock", Kind.RANDOM: "random"}
CALL_KINDS = frozenset({Kind.TOOL, Kind.RETRIEVAL, Kind.MEMORY, Kind.APPROVAL})
BOUNDARY_KINDS = CALL_KINDS | {Kind.HTTP, *_FIXED_BOUNDARIES}


def boundary_of(kind: Kind, name: str) -> str:
    return _FIXED_BOUNDARIES.get(kind, name)


def event_to_json(event: Event) -> dict[str, Json]:
    fields: dict[str, Json] = msgspec.to_builtins(event)
    for key in _ENUMS.keys() & fields.keys():
        fields[key] = getattr(event, key).name.lower()
    return fields


def event_from_json(fields: dict[str, Json]) -> Event:
    """Raises ValueError when the fields are not an event's."""
    named = {
        key: enum.__members__.get(str(fields[key]).upper(), fields[key])
        for key, enum in _ENUMS.items()
        if key in fields
    }
    return msgspec.convert(fields | named, Event)
