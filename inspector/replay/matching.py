"""Decides whether two calls that are not identical are the same call."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from inspector.analysis.diff.values import Change, walk
from inspector.providers.fields import Object
from inspector.providers.settings import select_generation_settings
from inspector.replay.clock_readings import ClockReadings
from inspector.replay.injected_state import align_injected_state
from inspector.replay.signatures import Signature, arguments_of, decoded
from inspector.trace.contrast import describe_values
from inspector.trace.equality import Equality, are_equal
from inspector.trace.events import Event, Kind
from inspector.trace.exact_json import Json, unwrap
from inspector.trace.placeholders import Bindings

__all__ = ["Leniency", "Matcher", "arguments_of", "decoded"]

# A rebuilt reply has ids of its own, so a chain of ids cannot agree with the trace.
_CHAIN_FIELDS = ("previous_response_id", "conversation", "thread")


class Leniency(NamedTuple):
    """A difference that a match overlooked. One with a `notice_key` is also reported for the whole replay."""

    message: str
    notice_key: str = ""


class Matcher:
    def __init__(
        self, *, recorded_here: bool, clock: ClockReadings | None, ignored: dict[str, list[str]]
    ) -> None:
        """`clock` is None for a run whose clock readings were recorded."""
        self.bindings = Bindings()
        self.ignored = {boundary: list(fields) for boundary, fields in ignored.items()}
        # A rebuilt reply has only the normalized parts, so the agent cannot send the others back.
        self.has_rebuilt_replies = False
        self._recorded_here = recorded_here
        self._clock = clock

    def find_difference(self, recorded: Signature, actual: Signature) -> Change | None:
        """Return the first field that keeps the two from being one call."""
        return next(self._iterate_differences(recorded, actual, self.bindings.fork(), []), None)

    def find_state_difference(self, recorded: Event, actual: Event) -> Change | None:
        """Return the first difference in the state that a framework injects into a tool call."""
        changes = walk(*align_injected_state(recorded, actual))
        return next(self._filter_changes(changes, actual.name, self.bindings.fork(), []), None)

    def count_differences(self, recorded: Signature, actual: Signature) -> int:
        return sum(1 for _ in self._iterate_differences(recorded, actual, self.bindings.fork(), []))

    def accept(self, recorded: Signature, actual: Signature) -> list[Leniency]:
        """Bind the placeholders of a match, and return what was overlooked to make it."""
        leniencies: list[Leniency] = []
        list(self._iterate_differences(recorded, actual, self.bindings, leniencies))
        return list(dict.fromkeys(leniencies))

    def _iterate_differences(
        self, recorded: Signature, actual: Signature, bindings: Bindings, leniencies: list[Leniency]
    ) -> Iterator[Change]:
        is_model = actual.event.kind is Kind.MODEL
        is_verbatim = recorded.event.exchange is not None or (self._recorded_here and not is_model)
        if is_model:
            left, right = self._select_model_inputs(recorded, actual, leniencies)
        elif is_verbatim:
            left, right = recorded.arguments, actual.arguments
        else:
            left, right = _align_traced_arguments(recorded.arguments, actual.arguments, leniencies)
        mode = Equality.STRICT if is_verbatim or is_model else Equality.COERCED
        changes = chain(
            walk(left, right, mode=mode), walk(*align_injected_state(recorded.event, actual.event))
        )
        for change in self._filter_changes(changes, actual.boundary, bindings, leniencies):
            if not (
                is_model and self._match_model_text(change, bindings, leniencies, is_verbatim=is_verbatim)
            ):
                yield change

    def _select_model_inputs(
        self, recorded: Signature, actual: Signature, leniencies: list[Leniency]
    ) -> tuple[Object, Object]:
        left: Object = {"system": recorded.system}
        right: Object = {"system": actual.system}
        if recorded.turns_hash != actual.turns_hash:
            left["messages"], right["messages"] = recorded.turns, actual.turns
        if recorded.event.exchange and actual.event.exchange:
            return left | self._get_request_fields(recorded), right | self._get_request_fields(actual)
        if actual.system and not recorded.system and not self._recorded_here:
            right["system"] = ""
            leniencies.append(_describe_omission("the system prompt"))
        if names := select_generation_settings(actual.call.settings).keys() - recorded.call.settings.keys():
            leniencies.append(
                Leniency(f"The trace does not state these settings: {', '.join(sorted(names))}.")
            )
        traced, requested = _select_traced_inputs(recorded, actual, leniencies)
        return left | traced, right | requested

    def _get_request_fields(self, call: Signature) -> Object:
        unparsed = call.unparsed_fields_without_replies if self.has_rebuilt_replies else call.unparsed_fields
        return call.input_fields | unparsed

    def _filter_changes(
        self, changes: Iterable[Change], boundary: str, bindings: Bindings, leniencies: list[Leniency]
    ) -> Iterator[Change]:
        """Drop the changes in ignored fields, and those that placeholders explain."""
        ignored_fields = self.ignored.get(boundary, ())
        for change in changes:
            if any(_is_within(change.field, field) for field in ignored_fields):
                leniencies.append(Leniency(f"Matched without {change.field}."))
            elif not _match_placeholders(change, bindings):
                yield change

    def _match_model_text(
        self, change: Change, bindings: Bindings, leniencies: list[Leniency], *, is_verbatim: bool
    ) -> bool:
        left, right = change.left, change.right
        if not is_verbatim and change.path[2:3] == ("result",) and are_equal(left, right, Equality.COERCED):
            return True  # A tracer may serialize a tool's result otherwise than the framework does.
        if not isinstance(left, str) or not isinstance(right, str):
            return False
        if not is_verbatim and not self._recorded_here and left.split() == right.split():
            # Tracers strip texts, and join blocks with separators of their own.
            if [*filter(None, left.strip().splitlines())] != [*filter(None, right.strip().splitlines())]:
                message = (
                    f"The whitespace in {change.field} differs from the trace, which may have changed it."
                )
                leniencies.append(Leniency(message, "whitespace"))
            return True
        is_prompt = change.path[-1:] in (("system",), ("user",))
        if not (self._clock and is_prompt and bindings.agree(*self._clock.mask_readings(left, right))):
            return False
        was, now = describe_values(left, right, always_quote=True)
        message = "A time in the prompt differs, since the trace holds no clock to freeze"
        leniencies.append(Leniency(f"{message}: it is {now}, and was {was}.", "clock"))
        return True


def _match_placeholders(change: Change, bindings: Bindings) -> bool:
    """Redaction replaces an integer, such as a phone number, by a string too."""
    if not isinstance(change.left, str) or type(change.right) not in (str, int):
        return False
    return change.left != (text := str(change.right)) and bindings.agree(change.left, text)


def _is_within(field: str, ignored: str) -> bool:
    return field == ignored or field.startswith((f"{ignored}.", f"{ignored}["))


def _select_traced_inputs(
    recorded: Signature, actual: Signature, leniencies: list[Leniency]
) -> tuple[Object, Object]:
    """Return the fields and blocks that both calls hold. A call without an exchange may lack any."""
    left: Object = {}
    right: Object = {}
    traced = recorded.input_fields | (recorded.other_blocks if actual.other_blocks else {})
    for name, value in (actual.input_fields | actual.other_blocks).items():
        if name in _CHAIN_FIELDS:
            continue
        if name in traced and type(unwrap(traced[name])) is type(unwrap(value)):
            left[name], right[name] = traced[name], value
        else:
            leniencies.append(_describe_omission(f"the request's {name}"))
    return left, right


def _describe_omission(name: str) -> Leniency:
    return Leniency(
        f"The trace does not hold {name}, so the recorded reply was used without comparing that.", name
    )


def _align_traced_arguments(recorded: Json, actual: Json, leniencies: list[Leniency]) -> tuple[Json, Json]:
    """Another tool's trace has the arguments that the model gave, and not those that the function got."""
    if not isinstance(actual, dict):
        return recorded, actual
    if recorded is None and not actual:
        return {}, {}
    if len(actual) == 1 and not (isinstance(recorded, dict) and recorded.keys() == actual.keys()):
        sole = next(iter(actual.values()))
        if not isinstance(recorded, dict):
            return recorded, sole
        if isinstance(sole, dict):  # The function takes all the arguments as one object.
            actual = sole
    if not isinstance(recorded, dict):
        return recorded, actual
    if recorded.keys() <= actual.keys():  # The rest are defaults, or what the agent injects.
        if extra_names := [name for name in actual if name not in recorded]:
            leniencies.append(
                Leniency(f"Matched without {', '.join(extra_names)}, which the trace does not hold.")
            )
        return recorded, {name: actual[name] for name in recorded}
    if recorded.keys().isdisjoint(actual) and are_equal(
        [*recorded.values()], [*actual.values()], Equality.COERCED
    ):
        leniencies.append(
            Leniency(f"Matched by position: the trace names the arguments {', '.join(recorded)}.")
        )
        return recorded, recorded
    return recorded, actual
