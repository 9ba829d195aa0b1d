"""Replaces the placeholders in frozen answers, so that masking does not change what the agent does."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import islice

import msgspec
from msgspec.structs import replace

from inspector.replay.plan import OnMiss, Plan
from inspector.replay.questions import Ending, Stop
from inspector.trace.credentials import is_dummy
from inspector.trace.events import Event, Kind, boundary_of
from inspector.trace.exact_json import Json, as_text, dumps
from inspector.trace.masked_values import MaskedValue, build_surrogate, is_placeholder_of, read_masked_values
from inspector.trace.placeholders import PLACEHOLDER, PREFIX, SECRET_PREFIX, may_hold_placeholder
from inspector.trace.source import Run
from inspector.trace.spellings import Spellings
from inspector.trace.storage_masker import StorageMasker

_MAY_DIFFER = "The agent may act differently if it depends on the real value."
_REDACTED = "holds redacted values, so the agent received their placeholders."
REDACTION_NOTICE = f"The recording {_REDACTED} {_MAY_DIFFER}"


class SecretRestorer:
    """Supplies the best available value for each placeholder, and reports each that is not the recorded one.

    In order of preference: the value from today's environment, a surrogate in the credential's format, or the
    placeholder itself. None is passed to a live tool or endpoint, since a trace must not choose a key.
    """

    def __init__(
        self, masker: StorageMasker, original: Run | None, plan: Plan, add_notice: Callable[[str], None]
    ) -> None:
        self._masker, self._add_notice = masker, add_notice
        self._masked_values = read_masked_values(original.context) if original else {}
        self._is_fully_frozen = not plan.live and plan.on_miss is not OnMiss.LIVE
        self._supplied: dict[str, tuple[str, str]] = {}  # By placeholder: the value and its disclosure.
        # Each of these maps a supplied value back to its placeholder.
        self._surrogates, self._verified, self._unverified = Spellings(), Spellings(), Spellings()
        self._binding_count = 0
        masker.inherit_descriptions(self._masked_values.values())

    def restore_answer(self, call: Event, recorded: Event) -> Event:
        """Return `recorded` with its answer restored. Adds any disclosure to `call.note`."""
        disclosures: dict[str, None] = {}
        changes = {
            "output": self._restore(recorded.output, disclosures),
            "error": self._restore(recorded.error, disclosures),
            "documents": self._restore(recorded.documents, disclosures),
        }
        exchange, model_call = recorded.exchange, recorded.call
        if exchange:
            # A provider's session cookies, which no agent reads, come with most replies.
            headers = self._restore(exchange.response_headers, {} if model_call else disclosures)
            response = self._restore(exchange.response, disclosures)
            if headers is not exchange.response_headers or response is not exchange.response:
                changes["exchange"] = replace(exchange, response_headers=headers, response=response)
        if model_call and (reply := self._restore(model_call.reply, disclosures)) is not model_call.reply:
            changes["call"] = replace(model_call, reply=reply)
        subject = "The model's reply" if call.kind is Kind.MODEL else f"The answer of {call.name}"
        call.note = " ".join(filter(None, [call.note, *self._disclose(subject, disclosures)]))
        is_unchanged = all(value is getattr(recorded, field) for field, value in changes.items())
        return recorded if is_unchanged else replace(recorded, **changes)

    def restore_value(self, subject: str, value: Json) -> Json:
        """For a value that is not in an event, such as the run's input. `subject` names it in a notice."""
        disclosures: dict[str, None] = {}
        restored = self._restore(value, disclosures)
        self._disclose(subject, disclosures)
        return restored

    def check_live_call(self, call: Event, *, is_nested: bool) -> None:
        """Raises Stop if `call` would send a supplied value outside. A live model may read a surrogate."""
        if not self._supplied:
            return
        boundary = boundary_of(call.kind, call.name)
        if (exchange := call.exchange) is None:
            self._refuse(boundary, call.input, self._surrogates, self._verified, self._unverified)
            return
        self._refuse(boundary, [exchange.url, exchange.headers], self._surrogates)
        if call.kind is Kind.MODEL:
            self._refuse("The model", exchange.body, self._unverified)
        elif is_nested:  # The tool's arguments were checked, and its code may use the environment's key.
            self._refuse(boundary, exchange.body, self._surrogates)
        else:
            payload = [exchange.url, exchange.body]
            self._refuse(boundary, payload, self._surrogates, self._verified, self._unverified)

    def check_live_effect(self, boundary: str, detail: str) -> None:
        """Raises Stop if a subprocess, socket or write of a live tool would be given a surrogate."""
        self._refuse(boundary, detail, self._surrogates)

    def learn_bindings(self, values: Mapping[str, str]) -> None:
        """Mask each value that matched a credential's placeholder, and report one that has changed."""
        if len(values) == self._binding_count:
            return
        new_names = list(islice(values, self._binding_count, None))
        self._binding_count = len(values)
        for name in new_names:
            if name.startswith(SECRET_PREFIX) and self._masker.learn(values[name]) != name:
                masked = self._masked_values.get(name)
                placeholders = self._masker.placeholders
                is_comparable = masked and not masked.source and masked.key_id == placeholders.key_id
                if (
                    is_comparable
                    and not self._supplied
                    and not is_placeholder_of(name, values[name], placeholders)
                ):
                    self._add_notice(
                        f"The agent used a different credential than the recorded {name}, "
                        "and still received the recorded answer."
                    )

    def _restore(self, value: Json, disclosures: dict[str, None]) -> Json:
        """Returns `value` itself if it holds no placeholder."""

        def supply_match(match: re.Match[str]) -> str:
            if match[0] not in self._supplied:
                self._supplied[match[0]] = self._choose_value(match[0])
            text, disclosure = self._supplied[match[0]]
            disclosures[disclosure] = None
            return text

        def restore_item(item: Json) -> Json:
            if isinstance(item, str):
                return PLACEHOLDER.sub(supply_match, item)
            if isinstance(item, dict):
                return {restore_item(key): restore_item(inner) for key, inner in item.items()}
            if isinstance(item, list | tuple):
                return type(item)(map(restore_item, item))
            if isinstance(item, msgspec.Struct):
                return replace(item, **restore_item(msgspec.structs.asdict(item)))
            return item

        if isinstance(value, str):
            return restore_item(value) if PREFIX in value else value
        return restore_item(value) if value and _may_hold_placeholder(value) else value

    def _choose_value(self, placeholder: str) -> tuple[str, str]:
        """Return the value to serve, and the end of a sentence that discloses it if it is not exact."""
        if not placeholder.startswith(SECRET_PREFIX):
            return placeholder, _REDACTED
        if (value := self._environment_by_placeholder.get(placeholder)) is not None:
            self._track(self._verified, value, placeholder)
            return value, ""
        masked = self._masked_values.get(placeholder, MaskedValue(placeholder))
        value = self._masker.environment_values.get(masked.source) if self._is_fully_frozen else None
        # A value that the masker would not find again must stay out of the replay's file.
        if value is not None and (is_dummy(value) or self._masker.mask_text(value) != value):
            self._track(self._unverified, value, placeholder)
            variable = re.split("[:#]", masked.source)[0]
            return (
                value,
                f"held the value of {variable}, so the agent received today's, which may be another.",
            )
        surrogate = build_surrogate(masked)
        self._masker.add_surrogate(surrogate or placeholder, placeholder)
        if surrogate is None:
            return placeholder, "holds a masked credential, so the agent received its placeholder."
        self._surrogates.add({surrogate}, placeholder)
        return surrogate, "holds a masked credential, so the agent received another value in the same format."

    @cached_property
    def _environment_by_placeholder(self) -> dict[str, str]:
        placeholders = self._masker.placeholders
        return {placeholders.of("secret", value): value for value in self._masker.environment_values.values()}

    def _track(self, spellings: Spellings, value: str, placeholder: str) -> None:
        if self._masker.mask_text(value) != value:  # A short value could occur in a request by chance.
            spellings.add({value}, placeholder)

    def _disclose(self, subject: str, disclosures: dict[str, None]) -> list[str]:
        messages = [f"{subject} {disclosure} {_MAY_DIFFER}" for disclosure in disclosures if disclosure]
        for message in messages:
            self._add_notice(REDACTION_NOTICE if _REDACTED in message else message)
        return messages

    def _refuse(self, boundary: str, outgoing: Json, *forbidden: Spellings) -> None:
        for spellings in filter(len, forbidden):
            text = as_text(outgoing)
            if (replaced := spellings.replace(text)) != text:
                name = min(set(PLACEHOLDER.findall(replaced)) - set(PLACEHOLDER.findall(text)), default="")
                raise Stop(
                    Ending.BLOCKED,
                    f"{boundary} is live, and would have been given the masked credential {name} from a "
                    "frozen answer. Keep it frozen, or also make the call that returns the credential live.",
                )


def _may_hold_placeholder(value: Json) -> bool:
    try:
        return may_hold_placeholder(msgspec.msgpack.encode(value))
    except (OverflowError, UnicodeEncodeError):  # An integer over 64 bits, or a lone surrogate.
        return may_hold_placeholder(dumps(msgspec.to_builtins(value)))
