"""Locates the values of fields in text: JSON, a Python repr, a query string, XML or a table."""

import re
from collections.abc import Generator, Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from inspector.trace.exact_json import Json
from inspector.trace.redaction.field_names import (
    FieldContext,
    classify_field,
    classify_unknown_field,
    is_relevant_field,
    parse_field_name,
    passes_to_children,
)
from inspector.trace.redaction.layers import unescape
from inspector.trace.redaction.tables import find_table_cells
from inspector.trace.secrets import names_a_secret

_SECRET_FIELDS = ("password", "passwd", "passphrase", "secret", "apikey")
_STRING = r""""(?P<double>(?:[^"\\]|\\.)*+)"|'(?P<single>(?:[^'\\]|\\.)*+)'"""
_TOKEN = re.compile(
    rf"(?:{_STRING})(?P<key>\s*:)?|(?P<number>(?<![\w.])-?\d[\d.]*+(?![\w:/-]))|"
    rf"(?P<open>[\[{{])|(?P<close>[\]}}])",
    re.DOTALL,
)
_KEY = re.compile(r"""["']([^"'\\\n{}:,]{1,64}+)["'] ?:[\s+]*""")
_KEY_OR_BRACE = re.compile(rf"{_KEY.pattern}|[{{}}]")
_NAME_BEFORE_EQUALS = re.compile(r"(?<![\w-])[\w-]{1,64}\Z")
_EQUALS = re.compile(r"=(?<=\w=)(?!=)")
_XML_ELEMENT = re.compile(r"<(?:\w+:)?([\w-]{1,64})>([^<>\"\\]{1,300})</")
_QUERY_VALUE = re.compile(r"[^\s&\"'\\,;(){}\[\]<>]+")
_DATE_CONSTRUCTOR = re.compile(r"(?:datetime\.)?date(?:time)?\(([0-9]{4}, [0-9]{1,2}, [0-9]{1,2})")
_SCHEMA_WORDS = ("string", "number", "integer", "boolean", "object", "array", "any")
_SCHEMA_KEYS = frozenset({"anyOf", "oneOf", "allOf", "$ref", "enum"})
_SCHEMA_TEXT = re.compile(
    rf"""\{{[^{{}}]{{0,500}}?["']"""
    rf"""(?:type["']: ?\[?["'](?i:{"|".join(_SCHEMA_WORDS)})["']|anyOf|oneOf|allOf|enum["']|\$ref)"""
)
_NAME_KEYS = (
    "key",
    "name",
    "field",
    "label",
    "type",
    "kind",
    "document_type",
    "documentType",
    "id_type",
    "system",
)
VALUE_KEYS = frozenset({"value", "number"})
_CODE_NAME_FIELD = re.compile(r"(?:service|agent|tool|model|operation|sdk)\.name\Z")
_MAX_DEPTH = 200


class FieldValue(NamedTuple):
    start: int
    end: int
    label: str
    value: str  # Without its escapes.


class FieldRule(NamedTuple):
    label: str = ""  # If not empty, all that the field holds is private.
    is_relevant: bool = False  # A built-in rule may apply, depending on the value and the context.
    may_be_secret: bool = False


NO_RULE = FieldRule()


class _Frame(NamedTuple):
    parent: str
    offsets: list[tuple[str, int]]  # Each key, and the offset of its value.
    is_schema: bool = False


def is_field_schema(value: Json) -> bool:
    """In a tool's schema, a field's name is followed by its type and not by a value."""
    if not isinstance(value, dict):
        return False
    declared = value.get("type")
    declared = declared[0] if isinstance(declared, list) and declared else declared
    return (
        str(declared).lower() in _SCHEMA_WORDS
        or not _SCHEMA_KEYS.isdisjoint(value)
        or value.keys() == {"description"}
    )


def _normalise_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.rpartition(".")[2]).casefold()


def _build_rule(labels: dict[str, str], secrets_only: bool, name: str) -> FieldRule:
    rule = FieldRule(
        "" if _CODE_NAME_FIELD.search(name) else labels.get(_normalise_name(name), ""),
        parse_field_name(name).kind == "secret" if secrets_only else is_relevant_field(name),
        names_a_secret(name) or name[-5:].lower() == "token",
    )
    return rule if any(rule) else NO_RULE


class FieldRules:
    """The user's fields, whose whole content is private, and the built-in rules for all others."""

    def __init__(self, names: Iterable[str], *, secrets_only: bool = False) -> None:
        self._secrets_only = secrets_only
        self._labels = {
            name: "name" if name.endswith("name") else "field" for name in map(_normalise_name, names)
        }
        self._labels |= dict.fromkeys(_SECRET_FIELDS, "secret")
        self._labels.pop("", None)
        self.look_up = lru_cache(maxsize=8192)(partial(_build_rule, self._labels, secrets_only))

    def get_declared_name(self, fields: dict[str, Json]) -> str:
        """Return the name with a rule in an object such as `{"key": "dob", "value": ...}`, or ""."""
        return self._select_declared_name(fields.get(key) for key in _NAME_KEYS)

    def _select_declared_name(self, candidates: Iterable[Json]) -> str:
        """A URI, such as the `system` of a FHIR identifier, names the field by its last segment."""
        names = (
            each.rpartition("/")[2] if "://" in each else each for each in candidates if isinstance(each, str)
        )
        return next((name for name in names if self.look_up(name) is not NO_RULE), "")

    def classify(self, name: str, value: str, context: FieldContext) -> str:
        if not self.look_up(name).is_relevant and (self._secrets_only or not context.is_private):
            return "" if self._secrets_only else classify_unknown_field(name, value, context)
        label = classify_field(name, value, context)
        return label if label == "secret" or not self._secrets_only else ""

    def find_values(self, text: str) -> Iterator[FieldValue]:
        if ":" in text and any(map(any, map(self.look_up, set(_KEY.findall(text))))):
            yield from self._find_in_objects(text)
        if "=" in text:
            yield from self._find_in_assignments(text)
        cells = [(*match.span(2), match[1]) for match in _XML_ELEMENT.finditer(text)] if "</" in text else []
        cells += find_table_cells(text) if "\n" in text else ()
        context = FieldContext("", lambda: {name for _, _, name in cells})
        for start, end, name in cells:
            if label := self.look_up(name).label or self.classify(name, text[start:end], context):
                yield FieldValue(start, end, label, text[start:end])

    def _find_in_objects(self, text: str) -> Iterator[FieldValue]:
        """Follows keys and braces only, so that truncated and partly unescaped JSON is read too."""
        frames, offset = [_Frame("", [])], 0
        while token := _KEY_OR_BRACE.search(text, offset):
            offset, frame = token.end(), frames[-1]
            if key := token[1]:
                label = self.look_up(key).label
                if label and _TOKEN.match(text, offset) and not _SCHEMA_TEXT.match(text, offset):
                    offset = yield from _find_leaves(text, offset, label)
                frame.offsets.append((key, -1 if label else token.end()))
            elif token[0] == "{" and len(frames) < _MAX_DEPTH:
                parent = frame.offsets[-1][0] if frame.offsets else frame.parent
                is_schema = passes_to_children(parent) and bool(_SCHEMA_TEXT.match(text, token.start()))
                frames.append(_Frame(parent, [], is_schema))
            elif len(frames) > 1:
                yield from self._classify_frame(text, frames.pop())
        for frame in frames:
            yield from self._classify_frame(text, frame)

    def _classify_frame(self, text: str, frame: _Frame) -> Iterator[FieldValue]:
        if frame.is_schema:
            return
        context = FieldContext(frame.parent, lambda: [key for key, _ in frame.offsets])
        for key, offset in frame.offsets:
            if key in VALUE_KEYS and len(frame.offsets) < 8:
                names = (
                    _TOKEN.match(text, start)
                    for other, start in frame.offsets
                    if other in _NAME_KEYS and start > 0
                )
                declared = (name["double"] or name["single"] or "" for name in names if name)
                key = self._select_declared_name(declared) or key
            if offset > 0 and (context.is_private or self.look_up(key).is_relevant or context.is_person()):
                yield from self._classify_scalars(text, offset, key, context)

    def _classify_scalars(
        self, text: str, offset: int, name: str, context: FieldContext
    ) -> Iterator[FieldValue]:
        """Classify the scalar at `offset`, or the scalars that a list there starts with."""
        if (date := _DATE_CONSTRUCTOR.match(text, offset)) and self.classify(name, date[1], context):
            yield FieldValue(*date.span(1), "birthdate", date[1].replace(", ", "-"))
        first = _TOKEN.match(text, offset)
        if not first or first[0] == "{":
            return
        for token in _TOKEN.finditer(text, first.end()) if first["open"] else (first,):
            group = token.lastgroup
            if group not in ("double", "single", "number"):
                return
            value = unescape(token[group], backslashes_only=True) if "\\" in token[group] else token[group]
            if value[:1] not in "{[" and (label := self.classify(name, value, context)):
                yield FieldValue(*token.span(group), label, value)

    def _find_in_assignments(self, text: str) -> Iterator[FieldValue]:
        assignments = [
            (key[0], equals.end())
            for equals in _EQUALS.finditer(text)
            if (key := _NAME_BEFORE_EQUALS.search(text, max(equals.start() - 64, 0), equals.start()))
        ]
        end = 0
        for index, (name, offset) in enumerate(assignments):
            label, is_relevant, _ = self.look_up(name)
            if offset <= end or not (label or is_relevant):
                continue
            nearby = [other for other, _ in assignments[max(index - 4, 0) : index + 5]]
            context = FieldContext("", nearby.copy)
            bare = _QUERY_VALUE.match(text, offset)
            if bare and not _DATE_CONSTRUCTOR.match(text, offset):
                value = unescape(bare[0].replace("+", " "))
                # In source code, `first_name=name` and `address=self.address` hold no value.
                is_query = (
                    text[offset - len(name) - 2 : offset - len(name) - 1] in "?&"
                    or text[bare.end() : bare.end() + 1] == "&"
                )
                is_variable = not is_query and (
                    re.fullmatch(r"[a-z_][\w.]*(?<![0-9]{2})", bare[0])
                    or text[bare.end() : bare.end() + 1] in ("(", "[")
                )
                if label := label or ("" if is_variable else self.classify(name, value, context)):
                    end = bare.end()
                    yield FieldValue(*bare.span(), label, value)
            elif not label:
                yield from self._classify_scalars(text, offset, name, context)
            elif _TOKEN.match(text, offset) and not _SCHEMA_TEXT.match(text, offset):
                end = yield from _find_leaves(text, offset, label)


def _find_leaves(text: str, offset: int, label: str) -> Generator[FieldValue, None, int]:
    """Yield every scalar of the value at `offset`, and return the value's end."""
    depth = 0
    for token in _TOKEN.finditer(text, offset):
        depth += bool(token["open"]) - bool(token["close"])
        for group in ("double", "single", "number"):
            if token[group] and not token["key"]:
                yield FieldValue(*token.span(group), label, unescape(token[group], backslashes_only=True))
        if depth <= 0:
            return token.end()
    return len(text)
