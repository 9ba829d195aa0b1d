"""Decides from a field's name, its parent and its siblings whether its value is personal."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from inspector.trace.redaction.addresses import is_postal_address
from inspector.trace.redaction.announced import OTHER_EVENT
from inspector.trace.redaction.caseless_names import is_caseless_answer
from inspector.trace.redaction.dates import parse_date
from inspector.trace.redaction.identifiers import is_ip_address
from inspector.trace.redaction.lazy_pattern import compile_lazily
from inspector.trace.redaction.lexicon import is_reserved_word
from inspector.trace.redaction.names import Evidence, is_name_in_person_record, is_person_name
from inspector.trace.redaction.numbers import PHONE_NUMBER, is_date_or_fraction
from inspector.trace.redaction.scanning import PhraseIndex, compact, fold, fold_words, split_phrases
from inspector.trace.redaction.vocabulary import (
    FIELD_TERMS,
    METADATA_WORDS,
    NON_POSTAL_WORDS,
    STREET_FIELDS,
    TERMS,
)

OPERATIONAL = "operational"  # The label of a value that names an order, a product or a service.

_WORD_BOUNDARY = compile_lazily(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Z]{2})(?=[0-9])")
_METADATA_WORDS = frozenset(METADATA_WORDS.split())
_NON_POSTAL_WORDS = frozenset(NON_POSTAL_WORDS.split())
_PRIVATE_KINDS = (
    "link", "answer", "code", "card_code", "secret", "birthdate", "passport", "ip", "card", "account", "id",
    "phone", "postcode", "address", "full_name",
)  # fmt: skip
_LABELS = {
    "numeric_code": "code",
    "any_account": "account",
    "component": "address",
    "answer": "code",
    "card_code": "card",
    "postcode": "address",
    "full_name": "name",
}
_STREET_FIELDS = frozenset(map(compact, split_phrases(STREET_FIELDS)))
_NAME_PARTS = frozenset({"first", "last", "middle", "given", "family", "full", "display"})
_GENERIC_CHILDREN = frozenset(
    {"number", "no", "num", "numero", "nummer", "value", "code", "answer", "text", "raw"}
)
_COARSE_PLACES = frozenset(
    {"id", "state", "province", "region", "estado", "uf", "provincia", "land", "pays", "paese"}
)
_GENERIC_ROLES = frozenset({"user", "author", "from", "to", "client", "owner", "account", "profile"})
# Each has the first kind only beside a key of the second: `sn` is also a serial number.
_ABBREVIATIONS = {"sn": ("full_name", "person"), "str": ("address", "person")}
_THING_KEYS = frozenset(
    {"arguments", "args", "parameters", "input_schema", "description", "qty", "unit_price"}
)
_ACCOUNT_NAME = compile_lazily(
    r"(?:account|\bacc|cuenta|\bconta|compte|konto|\bconto|rekening|счет|账号|账户)(?: n[or]| num\w*"
    r"| destino)?\Z"
)
_SHORT_ID_NAME = compile_lazily(r"(?:\w+ )?(?:sin|tin|pan|nid|nin|cf)(?: no| number)?|my ?number|identity")
_ORDER_PARENT = compile_lazily("order|booking|reserv|ticket|ship|case|claim")
_PHONE_QUALIFIER = compile_lazily(r"n[uor]|[0-9]|home|work|day|evening|pri|sec|alt|fi|mo")
_NAME_OR_OLD_DATE = compile_lazily(
    r"[^\W\d_a-z][^\d_:@/]{2,40}|19[2-9][0-9][-/.]?[01][0-9][-/.]?[0-3][0-9]|[0-3][0-9][-/.][0-3][0-9][-/.]19[2-9][0-9]"
)
_NO_VALUE = compile_lazily(
    r"|n/?a|none|null|nil|unknown|undefined|true|false|yes|no|required|optional|missing|invalid|valid|ok|sent"
    r"|set"
    r"|string|str|int|integer|text|date|pending|verified|expired|enabled|disabled|hidden|redacted|not \w+"
    r"|same as \w+"
    r"|[\W_x]*|<.*>|\$?\{.*\}|\[.*\]"
)


class FieldName(NamedTuple):
    """What a field's name alone says."""

    kind: str  # The private kind that it names, "name", "component", "part", "generic", or "".
    is_role: bool
    is_operational: bool
    is_metadata: bool
    is_exact: bool  # The name has no words besides the term.


class FieldContext:
    """The object that holds a field. Its keys are read only if a rule depends on them."""

    __slots__ = ("_get_keys", "_kinds", "is_private", "parent")

    def __init__(self, parent: str, get_keys: Callable[[], Iterable[str]] = tuple) -> None:
        self.parent, self._get_keys = parent, get_keys
        # Whether its fields are private because of `parent`, as those of an address are.
        self.is_private = bool(parent) and passes_to_children(parent)
        self._kinds: set[str] | None = None

    def get_sibling_kinds(self) -> set[str]:
        if self._kinds is None:
            self._kinds = set(map(_get_sibling_kind, self._get_keys()))
        return self._kinds

    def is_person(self) -> bool:
        """Whether the object describes a person, judging by `parent` or by its keys."""
        kinds = self.get_sibling_kinds()
        return "thing" not in kinds and (
            not kinds.isdisjoint(("person", "address", "role")) or parse_field_name(self.parent).is_role
        )


@cache
def _get_field_index() -> PhraseIndex:
    kinds = TERMS.keys() | FIELD_TERMS.keys()
    return PhraseIndex(
        {kind: ",".join(filter(None, (TERMS.get(kind), FIELD_TERMS.get(kind)))) for kind in sorted(kinds)}
    )


@lru_cache(maxsize=8192)
def parse_field_name(name: str) -> FieldName:
    """`date_of_birth`, `dateOfBirth` and `customer.date-of-birth` are one field."""
    prefix, _, last = name[-120:].rstrip(".").rpartition(".")
    words = fold_words(_WORD_BOUNDARY.sub(" ", last)).split()
    phrase = " ".join(words)
    cues = _get_field_index().find_cues(phrase)
    kinds = {cue.kind for cue in cues}
    kind = next((each for each in (*_PRIVATE_KINDS, "name", "component") if each in kinds), "")
    if phrase in ("姓", "名", "せい", "めい", "セイ", "メイ", "성", "sei", "mei", "ad"):
        return FieldName("full_name" if phrase != "ad" else "part", False, False, False, True)
    other_words = words
    for cue in cues:
        if cue.kind == kind:
            other_words = f"{phrase[: cue.start]} {phrase[cue.end :]}".split()
    is_identifier = not {"id", "ids", "uuid", "key", "url"}.isdisjoint(other_words[-1:])
    is_metadata = not _METADATA_WORDS.isdisjoint(other_words)
    if (
        (
            kind == "address"
            and (
                not _NON_POSTAL_WORDS.isdisjoint(other_words)
                or re.search("mail ?add?res|メール|邮|이메일", phrase)
            )
        )
        or (kind == "address" and fold(prefix.rpartition(".")[2]) in _NON_POSTAL_WORDS)
        or (kind == "ip" and re.search("pod|node|host|server|local|cluster", fold(name)))
    ):
        kind = ""
    elif (
        kind == "phone"
        and " " in last
        and cues[-1].end != len(phrase)
        and not _PHONE_QUALIFIER.match(words[-1])
        and "role" not in kinds
    ):
        kind = ""  # A title used as a key, such as "Phone Case".
    elif kind == "secret" and ({"link", "url", "token"} & set(words)):
        kind = "link"
    elif (
        kind == "answer"
        and not {"question", "pregunta", "pergunta", "domanda"}.isdisjoint(words)
        and "answer" not in words
    ):
        kind = "question"
    elif kind and (
        is_metadata
        or (is_identifier and kind in ("address", "name", "full_name", "phone", "card", "component"))
    ):
        kind = ""
    elif not kind and compact(last) in _STREET_FIELDS:
        kind = "street"
    elif not kind and not is_metadata and not is_identifier and _ACCOUNT_NAME.search(phrase):
        kind = "any_account"
    elif not kind and _SHORT_ID_NAME.fullmatch(phrase):
        kind = "id"
    elif not kind and phrase in _NAME_PARTS:
        kind = "part"
    elif not kind and phrase in _GENERIC_CHILDREN:
        kind = "generic"
    parent = parse_field_name(prefix) if prefix else None
    is_party = words[-1:] in (["by"], ["to"], ["from"], ["for"], ["who"])
    is_role = ("role" in kinds or is_party) and not is_metadata and not is_identifier
    return FieldName(
        kind,
        is_role or bool(parent and parent.is_role and kind == "name"),
        (("operational" in kinds or words[-1:] in (["id"], ["ids"])) and "role" not in kinds and not is_party)
        or bool(parent and kind == "name" and not parent.is_role),
        is_metadata or phrase in _COARSE_PLACES or is_identifier,
        not other_words,
    )


@lru_cache(maxsize=8192)
def _get_sibling_kind(key: str) -> str:
    field, words = parse_field_name(key), fold_words(key).split()
    if field.kind in ("address", "postcode"):
        return "address"
    if key in ("given", "family"):
        return "family"
    if key in ("message", "error", "status"):
        return "result"
    if field.kind in _PRIVATE_KINDS or re.search("mail|correo|courriel", fold(key)):
        return "person"
    if key in _THING_KEYS or not {"sku", "price", "quantity", "product", "item", "version"}.isdisjoint(words):
        return "thing"
    if field.is_role and key not in _GENERIC_ROLES:
        return "role"
    return ""


def is_relevant_field(name: str) -> bool:
    """Whether `classify_field` can return a label for `name` under an ordinary parent."""
    field = parse_field_name(name)
    return bool(field.kind) or field.is_role or field.is_operational or name.lower() in _ABBREVIATIONS


@lru_cache(maxsize=8192)
def passes_to_children(name: str) -> bool:
    """Whether the fields of an object stored under `name` are private because of `name`."""
    return parse_field_name(name).kind in (*_PRIVATE_KINDS, "name", "question")


def classify_field(name: str, value: str, context: FieldContext) -> str:
    """Return the label of a scalar `value` stored under `name`: a private one, OPERATIONAL or ""."""
    field, parent = parse_field_name(name), parse_field_name(context.parent)
    kind = _resolve_kind(name, field, parent, context)
    if kind == "any_account" and field.is_role and not _has_format(kind, value, field):
        kind = ""
    if name.lower() == "sn" and not value.replace(" ", "").replace("-", "").isalpha():
        return ""
    if kind == "contact":
        kind = "phone" if PHONE_NUMBER.fullmatch(value) and not is_date_or_fraction(value) else ""
    if kind in ("name", "part") or (not kind and field.is_role):
        return _classify_name(value, field, parent, context)
    if kind == "secret" and value.startswith("/") and name.lower().endswith("pwd"):
        return ""  # The working directory.
    if kind and not _NO_VALUE.fullmatch(value.strip().lower()) and _has_format(kind, value, field):
        return _LABELS.get(kind, kind)
    return OPERATIONAL if field.is_operational or (kind == "account" and value[:1].isalpha()) else ""


def classify_unknown_field(name: str, value: str, context: FieldContext) -> str:
    """Return the label of `value` in a person's record, where `name` is in no vocabulary, or ""."""
    if (
        not _NAME_OR_OLD_DATE.fullmatch(value)
        or parse_field_name(name).is_metadata
        or not context.is_person()
    ):
        return ""
    if value[0].isdigit():
        date = parse_date(value)
        return "birthdate" if date and date.keys and not OTHER_EVENT.search(fold(name)) else ""
    return "name" if is_name_in_person_record(value) else ""


def _resolve_kind(name: str, field: FieldName, parent: FieldName, context: FieldContext) -> str:
    if name.lower() == "nickname" and parent.is_operational:
        return "name"  # A plan or a device has a nickname too.
    if field.kind in _PRIVATE_KINDS:
        return field.kind
    if field.kind == "any_account":
        return field.kind
    if field.kind in ("component", "street"):
        is_address = parent.kind == "address" or "address" in context.get_sibling_kinds()
        return "address" if is_address or (field.kind == "street" and name != "via") else ""
    if field.kind == "part":
        is_name = parent.kind in ("name", "full_name") or (
            name != "display" and (parent.is_role or "family" in context.get_sibling_kinds())
        )
        return "full_name" if is_name else "part"
    if field.kind == "name":
        return "name"
    if field.is_role and not field.kind and re.search("contact|kontakt|contato", fold(name)):
        return "contact"
    if field.is_metadata or field.is_role or field.kind == "question":
        return ""
    if name.lower() in _ABBREVIATIONS:
        kind, sibling_kind = _ABBREVIATIONS[name.lower()]
        return kind if sibling_kind in context.get_sibling_kinds() else ""
    if name == "answer":
        is_secret = parent.kind in ("answer", "question") or re.search(
            "secur|verif|challenge|kba", fold(context.parent)
        )
        return "answer" if is_secret else ""
    if name == "code" and re.search("verif|otp|auth|2fa|mfa|sms", fold(context.parent)):
        return "code"
    if name == "code" and not context.parent and "result" not in context.get_sibling_kinds():
        return "numeric_code"
    if parent.kind in ("address", "phone", "birthdate"):
        return "component" if parent.kind == "address" else parent.kind
    return parent.kind if field.kind == "generic" and parent.kind in _PRIVATE_KINDS else ""


def _classify_name(value: str, field: FieldName, parent: FieldName, context: FieldContext) -> str:
    if field.is_operational or (
        parent.is_operational and field.is_exact and field.kind in ("name", "full_name")
    ):
        # An order's `name` may be its buyer's, but a product's is not.
        siblings = set() if field.is_operational else context.get_sibling_kinds()
        is_order = (
            not field.is_operational and "thing" not in siblings and _ORDER_PARENT.search(context.parent)
        )
        return (
            "name"
            if (is_order or "person" in siblings) and is_person_name(value, Evidence.WEAK)
            else OPERATIONAL
        )
    if field.kind == "name":
        siblings = context.get_sibling_kinds()
        if field.is_exact and parent.is_role and "person" in siblings and value.istitle() and value.isalpha():
            return "" if is_reserved_word(value) else "name"  # Any word can be a given name.
        if field.is_role or (
            field.is_exact
            and (parent.is_role or parent.kind == "address" or "person" in siblings or "address" in siblings)
        ):
            evidence = Evidence.MEDIUM
        elif "thing" in siblings and field.is_exact:
            return OPERATIONAL
        else:
            evidence = Evidence.WEAK if field.is_exact else Evidence.NONE
    else:
        is_explicit = field.is_role and " " in value.strip() and not field.is_exact
        evidence = (
            Evidence.MEDIUM
            if is_explicit or (field.is_role and value.lower() == value.upper())
            else Evidence.WEAK
        )
    if is_person_name(value, evidence):
        return "name"
    is_personal = (field.is_role and not field.is_exact) or context.is_person()
    if is_personal and field.kind == "name" and value.lower() == value.upper():
        return "name" if is_caseless_answer(value) else ""
    return "name" if is_personal and is_name_in_person_record(value) else ""


def _has_format(kind: str, value: str, field: FieldName) -> bool:
    digit_count = sum(map(str.isdecimal, value))
    word_count = len(value.split())
    match kind:
        case "phone":
            return (
                6 <= digit_count <= 20
                and word_count <= 8
                and not re.search(r"[A-Za-z_]{5}|[0-9]T[0-9]", value)
            )
        case "card":
            return digit_count >= 12
        case "card_code":
            return 3 <= digit_count <= 4
        case "account":
            return digit_count >= 4 and not re.match(r"[A-Za-z]+[-_]", value)
        case "id" | "passport":
            return (
                digit_count >= 3
                and word_count <= 8
                and not re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", value)
            )
        case "birthdate":
            return (
                digit_count >= 4
                or (field.is_exact and digit_count > 0)
                or (digit_count > 0 and word_count > 1)
                or not field.kind
            )
        case "ip":
            return any(
                map(is_ip_address, re.split(r"[, /]+|(?<=\.[0-9]{3}):|(?<=\.[0-9]{2}):|(?<=\.[0-9]):", value))
            )
        case "code":
            return (
                len(value) >= 3
                and (digit_count > 0 or value.isupper())
                and len(value) <= 64
                and not re.search("[a-z]{3} [a-z]{3}", value)
            )
        case "any_account":
            return digit_count >= 7 and bool(re.fullmatch(r"(?:[A-Z]{2})?[0-9][0-9A-Z .-]+", value))
        case "numeric_code":
            return digit_count == len(value) == 6
        case "postcode":
            return digit_count > 0 and len(value) <= 12 and not value.endswith(".zip")
        case "address" | "component":
            return len(value) <= 300 and (
                is_postal_address(value) or (not field.is_exact and value.isalpha())
            )
        case "link":
            return " " not in value and len(value) >= 8
        case "full_name":
            return len(value) <= 100 and not re.search(r"[@:_]|^[a-z0-9-]+/", value) and not value.isdigit()
        case "secret":
            return field.is_exact or (
                word_count == 1
                and not (value.isalpha() and field.is_operational)
                and not re.fullmatch(r"[0-9T:.Z+-]{10,}|[0-9]{1,3}", value)
            )
        case _:
            return not value.endswith("?")
