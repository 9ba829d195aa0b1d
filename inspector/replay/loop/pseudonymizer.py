"""Reversible redaction of one conversation with a model."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from inspector.trace.events import Kind
from inspector.trace.exact_json import Json, as_text, dumps, unwrap
from inspector.trace.messages import Media, Message, ModelCall, Part, Reasoning, Text, ToolCall
from inspector.trace.placeholders import PREFIX, Placeholders
from inspector.trace.redaction.redactor import Redactor
from inspector.trace.redaction.rules import RedactionRules
from inspector.trace.redaction.runs import survey
from inspector.trace.reversible_placeholders import ANY_CASE_PLACEHOLDER, ReversiblePlaceholders
from inspector.trace.source import Run

REMOVED_MEDIA_TEXT = "[An attachment was removed.]"
# One key for the process, so that the trials of a Repeat send identical prompts.
_PROCESS_PLACEHOLDERS = Placeholders()


class Pseudonymizer:
    def __init__(
        self, runs: Sequence[Run], rules: RedactionRules | None, raise_if_cancelled: Callable[[], None]
    ) -> None:
        """Reads all of `runs` first: a name in the first message may be identified only by a later field."""
        self._placeholders = ReversiblePlaceholders(_PROCESS_PLACEHOLDERS)
        self._redactor = Redactor(rules, self._placeholders)
        self._generated_parts: dict[bytes, Text | ToolCall] = {}  # By the key of the restored part.
        for _ in survey(runs, self._redactor):
            raise_if_cancelled()
        self._redactor.settle()
        # Recorded private arguments, by (field name, a form in which the model's argument may arrive).
        self._recorded_arguments: dict[tuple[str, str], Json] = {}
        for event in (event for run in runs for _, event in run.events([Kind.TOOL])):
            raise_if_cancelled()
            for name, value in _iterate_scalars(unwrap(event.input)):
                if (redacted := self._redactor.value(value, name)) != value:
                    self._recorded_arguments[name, as_text(value)] = value
                    for form in (as_text(redacted), _strip_formatting(as_text(value))):
                        self._recorded_arguments.setdefault((name, form), value)

    def redact_request(self, call: ModelCall) -> ModelCall:
        redacted = self._redact_call(call)
        return self._redact_call(call) if self._redactor.settle() else redacted

    def restore_reply(self, reply: Message) -> Message:
        return replace(reply, parts=list(map(self._restore_part, reply.parts)))

    def _redact_call(self, call: ModelCall) -> ModelCall:
        messages = [
            replace(message, parts=[each for part in message.parts for each in self._redact(message, part)])
            for message in call.messages
        ]
        redacted: ModelCall = self._redactor.value(replace(call, messages=[], model="", provider=""))
        return replace(redacted, messages=messages, model=call.model, provider=call.provider)

    def _redact(self, message: Message, part: Part) -> Iterator[Part]:
        # A restored value may not be detectable where the model put it, so the model's own text is resent.
        generated = self._generated_parts.get(_compute_key(part)) if message.role == "assistant" else None
        if isinstance(generated, ToolCall) and isinstance(part, ToolCall):
            yield replace(generated, id=part.id)
        elif generated:
            yield generated
        elif isinstance(part, Media):
            yield part if self._redactor.secrets_only else Text(REMOVED_MEDIA_TEXT)
        elif isinstance(part, Reasoning):
            if not self._redactor.is_private(part.text):  # The provider rejects a changed, signed block.
                yield part
        else:
            yield self._redactor.value(part)

    def _restore_part(self, part: Part) -> Part:
        if not isinstance(part, Text | ToolCall):
            return part
        restore = self._placeholders.restore
        restored = (
            replace(part, text=restore(part.text))
            if isinstance(part, Text)
            else replace(part, name=restore(part.name), arguments=self._restore_argument(part.arguments))
        )
        self._generated_parts[_compute_key(restored)] = part
        return restored

    def _restore_argument(self, value: Json, name: str = "") -> Json:
        """The model cannot reformat a value that it never saw, so the recorded type and format are used."""
        if isinstance(value, dict):
            fields = {self._placeholders.restore(key): item for key, item in value.items()}
            return {key: self._restore_argument(item, key) for key, item in fields.items()}
        if isinstance(value, list):
            return [self._restore_argument(item, name) for item in value]
        if not isinstance(value, str) or PREFIX not in value.upper():
            return value
        restored = self._placeholders.restore(value)
        forms = [restored, value]
        if ANY_CASE_PLACEHOLDER.fullmatch(value):
            forms.append(_strip_formatting(restored))
        recorded = self._recorded_arguments
        return next((recorded[name, form] for form in forms if (name, form) in recorded), restored)


def _iterate_scalars(value: Json, name: str = "") -> Iterator[tuple[str, Json]]:
    """Yield (name of the innermost field, scalar) for each scalar in `value`."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _iterate_scalars(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _iterate_scalars(item, name)
    else:
        yield name, value


def _strip_formatting(text: str) -> str:
    """Punctuation is significant in an e-mail address, and not in a phone or account number."""
    return (text if "@" in text else re.sub(r"[\s()+-]", "", text)).casefold()


def _compute_key(part: Part) -> bytes:
    if isinstance(part, ToolCall):
        return dumps([part.name, part.arguments])
    return dumps(part.text.strip()) if isinstance(part, Text) else b""
