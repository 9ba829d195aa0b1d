"""What the columns of an event log can mean, and the names that they go by."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from inspector.providers.fields import Object
from inspector.trace.exact_json import unwrap
from inspector.trace.marks import FIELDS

# Each role's usual names, best first. An earlier role has first claim on a column.
_NAMES = {
    "run": "run_id run trace_id session_id conversation_id episode_id execution_id workflow_id "
    "job_id thread_id task_id correlation_id ticket_id case_id request_id session episode trace run_name",
    "time": "timestamp time ts datetime start_time started_at start created_at event_time logged_at "
    "occurred_at asctime created when at t line_time",
    "date": "date day",
    "end": "end_time ended_at finished_at completed_at end",
    "duration": " ".join(
        f"{word}{unit}"
        for word in (
            "duration",
            "latency",
            "elapsed",
            "took",
            "elapsed_time",
            "processing_time",
            "execution_time",
        )
        for unit in ("_ms", "_millis", "_s", "_sec", "_secs", "_seconds", "_us", "_ns", "")
    ),
    "step": "step step_number step_no step_num step_index step_id seq sequence sequence_number stage phase",
    "kind": "kind event_type event type step_type action_type event_kind category phase stage role",
    "action": "action action_name operation op activity event_name step_name command name node",
    "status": "status outcome result_status success succeeded ok state status_code decision verdict",
    "level": "level levelname severity log_level line_level",
    "tool": " ".join(FIELDS["tool"]),
    "input": " ".join((*FIELDS["input"], "action_input", "request", "prompt", "messages", "query")),
    "output": " ".join((*FIELDS["output"], "completion", "answer")),
    "error": " ".join((*FIELDS["error"], "error_msg", "exc_info")),
    "message": "message msg content text description detail details note",
    "id": "tool_call_id call_id span_id action_id event_id id",
    "parent": "parent_id parent_span_id parent_event_id parent",
    "model": "model model_name model_id llm",
    "tokens_in": "input_tokens prompt_tokens tokens_in",
    "tokens_out": "output_tokens completion_tokens tokens_out",
}
ROLES = tuple(_NAMES)

# Where loggers put the fields that they were given.
_CONTAINERS = frozenset(
    "extra data payload fields context attributes metadata meta details properties usage jsonpayload".split()  # noqa: SIM905
)
_CARRIERS = frozenset({"message", "msg", "log", "event"})  # Shippers wrap a whole record in one of these.
_NOT_PART_OF_NAME = re.compile(r"[\W_]+")
_SUBJECT = re.compile(r"(?i:[_ -]id|url|endpoint)$|[a-z]I[dD]$")
_VOLATILE_ID = re.compile(
    r"attempt|retry|log|req|response|message|msg|process|worker|error|insert", re.IGNORECASE
)
_ZONE_NOTE = re.compile(r"utc$")


@lru_cache(maxsize=4096)
def plain_name(column: str) -> str:
    """`Run ID`, `runId` and `run_id` are one name."""
    return _ZONE_NOTE.sub("", _NOT_PART_OF_NAME.sub("", column).lower())


_RANKS = {
    role: {plain_name(name): rank for rank, name in enumerate(names.split())}
    for role, names in _NAMES.items()
}


def named_columns(
    columns: Iterable[str], chosen: Mapping[str, str], roles: Iterable[str] = ROLES
) -> dict[str, str]:
    """`chosen`, and for each of `roles` that it leaves open the column that is best named for it."""
    found = dict(chosen)
    free = [column for column in columns if column not in chosen.values()]
    if "name" in free and not {"levelname", "msg"}.isdisjoint([*free, *chosen.values()]):
        free.remove("name")  # The logger's.
    for role in roles:
        ranked = [(rank, at) for at, column in enumerate(free) if (rank := _rank(role, column)) is not None]
        if role not in found and ranked:
            found[role] = free.pop(min(ranked)[1])
    return found


@lru_cache(maxsize=1024)
def looks_like_events(columns: tuple[str, ...]) -> bool:
    named = named_columns(columns, {}, ("run", "time", "step", "kind", "action", "status", "level", "tool"))
    return len([column for column in named.values() if plain_name(column) != "name"]) >= 2


@lru_cache(maxsize=1024)
def list_subject_columns(columns: tuple[str, ...]) -> tuple[str, ...]:
    """Return the `columns`, such as `order_id` and `url`, that say what a step acted on and have no role."""
    return tuple(
        column
        for column in columns
        if _SUBJECT.search(column) and not _VOLATILE_ID.match(column) and not named_columns([column], {})
    )


def _rank(role: str, column: str) -> int | None:
    ranks = _RANKS[role]
    if (rank := ranks.get(plain_name(column))) is not None:
        return rank
    outer, _, inner = column.rpartition(".")
    if plain_name(outer) in _CONTAINERS | _CARRIERS and plain_name(inner) not in (
        "name",
        "id",
        "type",
        "state",
    ):
        rank = ranks.get(plain_name(inner))
    return None if rank is None else rank + len(ranks)


def containers_among(columns: Iterable[str]) -> list[str]:
    return [
        column for column in columns if plain_name(column) in _CONTAINERS or plain_name(column) in _CARRIERS
    ]


def flattened(record: Object, containers: Collection[str]) -> Object:
    """With the fields of each object under `containers` as columns too, named like `data.tool`."""
    opened = {
        f"{column}.{key}": value
        for column in containers
        if isinstance(inner := unwrap(record.get(column)), dict)
        for key, value in inner.items()
    }
    return record | opened if opened else record
