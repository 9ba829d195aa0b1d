"""The rules by which ids and timings that always vary are no difference."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from inspector.host.settings import load_setting, save_setting


class Values(StrEnum):
    ANY = "any"
    NOW = "now"
    TIMES = "times"
    NEW_IDS = "new ids"
    PROVIDER_IDS = "provider ids"
    UUIDS = "uuids"
    ADDRESSES = "addresses"
    LOCAL_PORTS = "local ports"
    TIMINGS = "timings"
    IDS = "ids"
    DURATIONS = "durations"
    IDEMPOTENCY_KEYS = "idempotency keys"


VALUE_WORDS = {
    Values.ANY: "Any value",
    Values.NOW: "The time of the run itself",
    Values.TIMES: "Any date with a time",
    Values.NEW_IDS: "Ids that the call just made",
    Values.PROVIDER_IDS: "Ids from a model provider",
    Values.UUIDS: "Any UUID",
    Values.ADDRESSES: "Python object addresses",
    Values.LOCAL_PORTS: "Ports on this computer",
    Values.TIMINGS: "Timings in a log or printout",
    Values.IDS: "Ids that the call was not given",
    Values.DURATIONS: "Numbers and durations",
    Values.IDEMPOTENCY_KEYS: "Random idempotency keys",
}


class Rule(Struct, frozen=True, omit_defaults=True):
    """`boundary` and `fields` are lists of patterns, parted by commas, in which * stands for anything.

    A field's pattern is held against any stretch of its path, without list positions. Letter case, `_` and
    `-` do not matter, so `request_id` and `meta` both cover `meta.requestId`.
    """

    name: str
    boundary: str = "*"
    fields: str = "*"
    values: Values = Values.ANY
    results_only: bool = False  # An id that the agent passes as an argument is its own choice.
    enabled: bool = True


DEFAULT_RULES = (
    Rule("Clock readings", boundary="clock"),
    Rule("The current time", values=Values.NOW),
    Rule("New ids", values=Values.NEW_IDS, results_only=True),
    Rule("Provider ids", fields="id, *call_id, tool_use_id, response_id", values=Values.PROVIDER_IDS),
    Rule("Message ids", fields="messages.id, messages.data.id, messages.kwargs.id", values=Values.UUIDS),
    Rule(
        "Request ids",
        fields="request_id, x_request_id, trace_id, span_id, correlation_id",
        values=Values.IDS,
        results_only=True,
    ),
    Rule(
        "Tracing ids",
        fields="traceparent, attributes.*run_id, attributes.*trace_id, attributes.*span_id, "
        "attributes.*request_id, attributes.session.id, attributes.thread.*, attributes.*checkpoint*",
    ),
    Rule("Idempotency keys", values=Values.IDEMPOTENCY_KEYS),
    Rule(
        "Timings",
        fields="latency, latency_ms, elapsed, elapsed_ms, duration_ms, took, took_ms, response_time_ms",
        values=Values.DURATIONS,
        results_only=True,
    ),
    Rule("Logged timings", fields="text", values=Values.TIMINGS),
    Rule(
        "Process ids",
        boundary="context",
        fields="service.instance.id, process.*pid, process.creation.time, host.name, host.id, container.id, "
        "k8s.pod.*, session.id",
    ),
    Rule("Object addresses", values=Values.ADDRESSES),
    Rule("Local ports", values=Values.LOCAL_PORTS),
    Rule("Warnings and tracebacks", boundary="stderr"),
)


class _Saved(Struct):
    rules: list[Rule] | None = None  # None follows the defaults, as later releases improve them.


def load_rules() -> tuple[Rule, ...]:
    saved = load_setting("ignore-rules", _Saved).rules
    return DEFAULT_RULES if saved is None else tuple(new for rule in saved for new in _upgrade_rule(rule))


def _upgrade_rule(rule: Rule) -> list[Rule]:
    """Replace an unedited copy of a former default, which was saved along with the user's own rules."""
    defaults = {default.name: replace(default, enabled=rule.enabled) for default in DEFAULT_RULES}
    tracing_ids = defaults["Tracing ids"]
    former_fields = tracing_ids.fields.replace("traceparent, ", "traceparent, idempotency_key, ")
    if rule == replace(tracing_ids, fields=former_fields):
        return [tracing_ids, defaults["Idempotency keys"]]
    if rule.name in ("Request ids", "Timings") and rule == replace(defaults[rule.name], values=Values.ANY):
        return [defaults[rule.name]]
    return [rule]


def save_rules(rules: Sequence[Rule]) -> None:
    save_setting("ignore-rules", _Saved(None if tuple(rules) == DEFAULT_RULES else list(rules)))
