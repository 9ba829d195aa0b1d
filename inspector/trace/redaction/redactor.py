"""The one redactor. Whatever it finds once, it replaces everywhere with the same placeholder."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

import msgspec
from msgspec import Struct

from inspector.trace.exact_json import Json, as_text, unwrap
from inspector.trace.placeholders import PLACEHOLDER, Placeholders
from inspector.trace.redaction import chunks
from inspector.trace.redaction.detection import detect_answers, detect_passwords, detect_personal_data
from inspector.trace.redaction.edits import Coverage, Edit, apply_edits, edits_between, select_spans
from inspector.trace.redaction.field_names import OPERATIONAL, FieldContext, parse_field_name
from inspector.trace.redaction.fields import (
    NO_RULE,
    VALUE_KEYS,
    FieldRules,
    FieldValue,
    is_field_schema,
)
from inspector.trace.redaction.layers import Layer, is_binary_file, rewrite_base64, rewrite_plain_files
from inspector.trace.redaction.learning import LearnedValues, Rank
from inspector.trace.redaction.lexicon import look_up_word
from inspector.trace.redaction.overrides import Overrides
from inspector.trace.redaction.rules import RedactionRules
from inspector.trace.redaction.scanning import ScannedText, Span
from inspector.trace.repetition import Memo
from inspector.trace.secrets import SecretMasker

_MAX_LAYER_DEPTH = 12
_MAX_CACHED_CHARACTERS = 50_000_000
_MAX_CACHED_LISTS = 1000
_MIN_SEARCHED_NUMBER = 10_000
_CARD_NUMBERS = range(10**12, 10**19)
_FORM_SPACE = re.compile(r"(?<=[^\s(+])\+(?=[^\s+])")  # A web form spells a space as a plus.
_PERSON_TOOL = re.compile(
    r"(?:customer|client|user|patient|guest|member|passenger|contact|person|kunde|klant)[a-z]?"
    r"(?:_?(?:by_?\w+|details|info|profile|record|lookup|search|suchen))?\Z",
    re.IGNORECASE,
)
_VERIFYING_TOOL = re.compile("verif|secur|authenticat|challenge|otp|2fa|mfa", re.IGNORECASE)
# A key, a word or an id such as `call_12`. No detector matches it, and it is too short for base64.
_SHORT_IDENTIFIER = re.compile(r"(?:[a-z_]{1,30}|[A-Za-z]{1,5}[_-]?)[0-9]{0,4}")
_VERBATIM_LABELS = frozenset({"email", "secret", "link", "code"})
_Detections = tuple[list[FieldValue], list[Span]]
_NO_DETECTIONS: _Detections = ([], [])
_NO_CONTEXT = FieldContext("")
# In a provider's or a tracer's own record, these name the parts of that record.
_ENVELOPE_FIELDS = frozenset(
    {"name", "id", "type", "key", "value", "role", "status", "message", "content", "text"}
)
_ENVELOPE_PARTS = frozenset({"raw", "attachments", "types", "parameters"})


class Replacement(NamedTuple):
    label: str  # A key of LABEL_TITLES.
    value: str  # Empty for a secret or a file.
    placeholder: str


class Redactor:
    """Show it everything once before using what it returns: a value may be found late and stand early."""

    def __init__(
        self,
        rules: RedactionRules | None,
        placeholders: Placeholders | None = None,
        overrides: Overrides | None = None,
    ) -> None:
        """With no `rules` it removes only secrets and `overrides.remove`."""
        self.secrets_only = rules is None
        rules = rules or RedactionRules()
        self._placeholders = placeholders or Placeholders()
        self._masker = SecretMasker(self._placeholders)
        self._fields = FieldRules(rules.fields, secrets_only=self.secrets_only)
        self._learned = LearnedValues(rules.terms, overrides or Overrides())
        self._by_value: dict[str, Replacement] = {}
        self._secrets: set[str] = set()
        self._texts: dict[str, str] = {}
        self._text_size = 0
        self._detections: dict[str, _Detections] = {}
        self._detection_size = 0
        self._is_learning_only = False
        self._lists: dict[tuple[str, bool], Memo[Json, Json]] = {}
        self._settled_revision: tuple[int, ...] = ()
        self.settle()

    def replacements(self) -> list[Replacement]:
        found = [
            each
            for each in self._by_value.values()
            if each.placeholder not in self._secrets and not self._learned.is_overruled(each.value)
        ]
        return [*(Replacement("secret", "", placeholder) for placeholder in sorted(self._secrets)), *found]

    def spare(self, names: Iterable[str]) -> None:
        """Names of tools and models are not taken for private values, or no replay could match."""
        self._learned.spare_code_names(names)

    def learn_environment(self, environment: dict[str, str]) -> None:
        self._masker.learn_environment(environment)
        self.settle()

    def learn_answer(self, question: str, answer: str) -> None:
        """Learn the values in a user's `answer` that only the agent's `question` identifies."""
        if not self.secrets_only and question and answer:
            scanned = ScannedText(answer[:1000])
            self._accept_spans(answer, self._screen_spans(answer, scanned, detect_answers(question, scanned)))

    @contextmanager
    def learn_only(self) -> Iterator[None]:
        """Skip the search for learned values, for a first pass whose results are discarded."""
        self._is_learning_only = True
        try:
            yield
        finally:
            self._is_learning_only = False

    def learn_tool_call(self, tool_name: str, arguments: Json, result: Json) -> None:
        """Learn the fields that only `tool_name` shows to be private, such as `name` in `get_customer`."""
        if self.secrets_only or not self._is_learning_only:
            return
        if isinstance(arguments, dict) and _VERIFYING_TOOL.search(tool_name):
            self._redact_object(arguments, "verification", False)
        if _PERSON_TOOL.search(tool_name):
            for record in (arguments, unwrap(result)):
                for key, value in record.items() if isinstance(record, dict) else ():
                    if isinstance(value, str) and parse_field_name(key).kind == "name":
                        self._redact_value(value, key, False, FieldContext("customer", record.keys))

    def settle(self) -> bool:
        """Whether something was learned since the last call, so that earlier results are out of date."""
        revision = (*self._learned.get_revision(), len(self._masker))
        if revision == self._settled_revision:
            return False
        self._settled_revision, self._texts, self._lists, self._text_size = revision, {}, {}, 0
        return True

    def whole_text(self, text: str) -> str:
        """For a text that stands alone, such as one bound for the clipboard."""
        self.settle()
        redacted = self.text(text)
        return self.text(text) if self.settle() else redacted

    def is_private(self, text: str) -> bool:
        return self.text(text) != text

    def text(self, text: str) -> str:
        if (redacted := self._texts.get(text)) is None:
            if _SHORT_IDENTIFIER.fullmatch(text) and not self._is_learned(text):
                self._texts[text] = text
                self._text_size += len(text) + 100
                return text
            if self._text_size > _MAX_CACHED_CHARACTERS:
                self._texts, self._text_size = {}, 0
            if not self.secrets_only and is_binary_file(text):
                return self._replace_file(text)
            lighter = rewrite_plain_files(text, self._replace_file)
            masked = self._mask_secrets(chunks.gather_text(lighter, self.is_private))
            edits = self._find_edits(masked, 0)
            redacted = self._texts[text] = apply_edits(masked, edits) if edits else masked
            self._text_size += len(text) + 100
        return redacted

    def _is_learned(self, identifier: str) -> bool:
        return self._learned.may_occur_in(identifier) or self._masker.mask_text(identifier) != identifier

    def value(self, value: Json, name: str = "", *, envelope: bool = False) -> Json:
        """A JSON value or struct, under the field `name`. `envelope` marks a protocol's own record."""
        return self._redact_value(value, name, envelope, _NO_CONTEXT)

    def _redact_value(self, value: Json, name: str, envelope: bool, context: FieldContext) -> Json:
        if (rule := self._fields.look_up(name)) is not NO_RULE or context.is_private:
            if rule.may_be_secret and isinstance(value, str):
                value = self._note_secrets(value, next(iter(self._masker.mask({name: value}).values())))
            if not (envelope and name in _ENVELOPE_FIELDS):
                if rule.label and not is_field_schema(value):
                    return self._redact_all(value, rule.label)
                if type(value) in (str, int, float) and (
                    label := self._fields.classify(name, str(value), context)
                ):
                    if placeholder := self._replace_field_value(label, str(value)):
                        return placeholder
                    if label == OPERATIONAL and not isinstance(value, str):
                        return value
        elif (
            isinstance(value, str) and not envelope and context is not _NO_CONTEXT and not value[:1].islower()
        ):
            label = self._fields.classify(name, value, context)
            if label and (placeholder := self._replace_field_value(label, value)):
                return placeholder
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return self._redact_object(value, name, envelope)
        if isinstance(value, list | tuple):
            return self._redact_list(list(value), name, envelope, context)
        if isinstance(value, Struct):
            # A struct's own numbers and field names are ours, not the user's.
            parts = {
                field: self._redact_part(field, part)
                for field in value.__struct_fields__
                if (part := getattr(value, field)) and field != "role" and not isinstance(part, int | float)
            }
            return msgspec.structs.replace(value, **parts)
        if type(value) in (int, float) and abs(value) >= _MIN_SEARCHED_NUMBER:
            text = repr(value)
            if (type(value) is int and value in _CARD_NUMBERS) or self._learned.may_hold_number(text):
                redacted = self.text(text)
                return redacted if PLACEHOLDER.fullmatch(redacted) else value
        return value

    def _redact_part(self, field: str, part: Json) -> Json:
        if isinstance(part, str):
            return self.text(part)
        if isinstance(part, list):
            return self._redact_list(part, field, False, _NO_CONTEXT)
        return self._redact_value(part, "", field in _ENVELOPE_PARTS, _NO_CONTEXT)

    def _redact_object(self, fields: dict[str, Json], parent: str, envelope: bool) -> dict[str, Json]:
        context = FieldContext(parent, fields.keys)
        if context.is_private and is_field_schema(fields):
            context = _NO_CONTEXT
        declared_name = "" if VALUE_KEYS.isdisjoint(fields) else self._fields.get_declared_name(fields)
        return {
            self._redact_key(key): self._redact_value(
                item, declared_name if declared_name and key in VALUE_KEYS else key, envelope, context
            )
            for key, item in fields.items()
        }

    def _redact_key(self, key: str) -> str:
        """A customer called Max does not rename the key `max`."""
        if (redacted := self._texts.get(key) or self.text(key)) == key:
            return key
        is_word = key.isalpha() and key.islower() and redacted.startswith("REDACTED_NAME")
        return key if is_word and look_up_word(key).is_in_dictionary else redacted

    def _redact_list(self, items: list[Json], name: str, envelope: bool, context: FieldContext) -> list[Json]:
        if all(isinstance(item, str) for item in items):
            if name in chunks.PIECE_LISTS:
                items = chunks.gather_pieces(items, self.is_private)
            elif len(items) == 2:  # A header and its value, perhaps.
                items = [items[0], self._note_secrets(items[1], self._masker.mask(items)[1])]
            return [self._redact_value(item, name, False, context) for item in items]
        if (memo := self._lists.get((name, envelope))) is None:
            memo = Memo()
            if name and len(self._lists) < _MAX_CACHED_LISTS:
                self._lists[name, envelope] = memo
        redact = partial(self._redact_item, name, envelope)
        return memo.map(redact, chunks.gather_list(items, self.is_private))

    def _redact_item(self, name: str, envelope: bool, item: Json) -> Json:
        if isinstance(item, dict):
            return self._redact_object(item, name, envelope)
        return self._redact_value(item, "" if isinstance(item, Struct) else name, envelope, _NO_CONTEXT)

    def _redact_all(self, value: Json, label: str) -> Json:
        if isinstance(value, dict):
            return {self.text(key): self._redact_all(item, label) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._redact_all(item, label) for item in value]
        if value is None or isinstance(value, bool):
            return value
        return self._replace_field_value(label, as_text(value)) or (
            self.text(value) if isinstance(value, str) else value
        )

    def _replace_field_value(self, label: str, value: str) -> str:
        """Return the placeholder of a field's value, or "" if the value stays."""
        if label == OPERATIONAL:
            self._learned.spare_operational(value)
            return ""
        if not value.strip() or self._learned.is_code_name(value) or PLACEHOLDER.fullmatch(value):
            return ""
        if self._learned.is_kept(value, label):
            return ""
        self._learned.learn(value, label, Rank.FIELD)
        return self._get_placeholder(label, value)

    def _get_placeholder(self, label: str, value: str) -> str:
        if label == "secret":
            return self._note_secrets(value, self._masker.learn(value))
        if value not in self._by_value:
            self._by_value[value] = Replacement(label, value, self._placeholders.of(label, value))
        return self._by_value[value].placeholder

    def _replace_file(self, data: str) -> str:
        """What a picture or a document shows cannot be checked, so all of it goes."""
        if self.secrets_only:
            return data
        placeholder = self._placeholders.of("file", data)
        self._by_value[placeholder] = Replacement("file", "", placeholder)
        return placeholder

    def _mask_secrets(self, text: str) -> str:
        return self._note_secrets(text, self._masker.mask_text(text))

    def _note_secrets(self, text: str, masked: str) -> str:
        if masked != text:
            self._secrets.update(set(PLACEHOLDER.findall(masked)).difference(PLACEHOLDER.findall(text)))
        return masked

    def _find_edits(self, text: str, depth: int) -> list[Edit]:
        layer = Layer(text)
        is_innermost = layer.text == text or depth == _MAX_LAYER_DEPTH
        scanned = ScannedText(text) if is_innermost or self._learned.has_escape_characters else None
        fields, detected = self._detect(text, scanned if is_innermost else None)
        edits = [
            Edit(field.start, field.end, placeholder)
            for field in fields
            if (placeholder := self._replace_field_value(field.label, field.value))
        ]
        spans = self._accept_spans(text, detected)
        if is_discarded := self._is_learning_only and bool(self._learned):
            self._settled_revision = ()  # The result is incomplete, so `settle` must drop it.
        if is_innermost:
            edits += map(Edit._make, rewrite_base64(text, self.text, self._replace_file))
        else:
            secrets = edits_between(layer.text, self._mask_secrets(layer.text))
            inner_edits = self._find_edits(layer.text, depth + 1) + secrets
            for edit in () if is_discarded else inner_edits:
                start, end = layer.outer_place(edit.start), layer.outer_place(edit.end)
                edits.append(
                    Edit(start, end, quote(edit.text, safe="") if "%" in text[start:end] else edit.text)
                )
        if scanned and self._learned and not self._is_learning_only:
            spans += self._learned.find(scanned, Coverage(text, edits).covers if edits else None)
        if not spans and (is_discarded or len(edits) < 2):
            return [] if is_discarded else edits
        coverage = Coverage(text, edits)
        uncovered = [each for each in spans if not coverage.covers(each[0].start, each[0].end)]
        for span in select_spans(text, uncovered, Rank.FIELD):
            placeholder = self._get_placeholder(span.label, _get_value(text, span))
            coverage.add(Edit(span.start, span.end, placeholder))
        return coverage.edits

    def _detect(self, text: str, scanned: ScannedText | None) -> _Detections:
        """Return the private fields of `text`, and the spans that the detectors find in `scanned`.

        Neither depends on what has been learned, so they stay cached for the second pass.
        """
        if (detections := self._detections.get(text)) is None:
            if self._detection_size > _MAX_CACHED_CHARACTERS:
                self._detections, self._detection_size = {}, 0
            fields = []
            for field in self._fields.find_values(text):
                if field.label == OPERATIONAL:
                    self._learned.spare_operational(field.value)
                else:
                    fields.append(field)
            detect = detect_passwords if self.secrets_only else detect_personal_data
            spans = self._screen_spans(text, scanned, detect(scanned)) if scanned else []
            if fields and spans:
                coverage = Coverage(text, [Edit(field.start, field.end, "") for field in fields])
                spans = [span for span in spans if not coverage.covers(span.start, span.end)]
            detections = self._detections[text] = (fields, spans) if fields or spans else _NO_DETECTIONS
            self._detection_size += len(text) + 100
        return detections

    def _screen_spans(self, text: str, scanned: ScannedText, detected: Iterable[Span]) -> list[Span]:
        """Drop the spans that their context shows to be an example, an order id or the agent's name."""
        spans = []
        for span in detected:
            if "\0" in scanned.text[span.start : span.end] or (
                not span.is_certain and scanned.is_example(span.start)
            ):
                continue
            may_be_id = not span.is_certain and span.label not in ("name", "address", "link", "ip")
            if span.label == OPERATIONAL or (may_be_id and scanned.follows_operational_cue(span.start)):
                self._learned.spare_operational(_get_value(text, span))
            else:
                spans.append(span)
        return spans

    def _accept_spans(self, text: str, spans: list[Span]) -> list[tuple[Span, int]]:
        """Learn the values that do not have to stay, and return their spans with their ranks."""
        accepted: list[tuple[Span, int]] = []
        for span in spans:
            value = _get_value(text, span)
            if self._learned.is_code_name(value) or self._learned.is_kept(value, span.label):
                continue
            if span.is_certain or not self._learned.is_overruled(value):
                rank = Rank.ANNOUNCED if span.is_certain else Rank.GUESSED
                self._learned.learn(value, span.label, rank)
                accepted.append((span, rank))
        return accepted


def _get_value(text: str, span: Span) -> str:
    value = text[span.start : span.end]
    return value if "+" not in value or span.label in _VERBATIM_LABELS else _FORM_SPACE.sub(" ", value)
