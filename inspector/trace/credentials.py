"""Distinguishes a credential from ordinary data that has a credential-like name."""

import re
from enum import Enum, auto
from functools import lru_cache


class NameKind(Enum):
    """What a field, header or environment variable name implies about its value."""

    DATA = auto()
    PASSWORD = auto()  # Any text but a validation message.
    KEY = auto()  # Any text but a word, a sentence or a dummy value.
    SHORT_TOKEN = auto()  # Also an ordinary noun, such as `secret`: the value must be opaque.
    LONG_TOKEN = auto()  # Also names codes and ids, such as `authorization`: it must be opaque and long.


MIN_TOKEN_LENGTH = 16
_MIN_SHORT_TOKEN_LENGTH = 6
_MAX_MESSAGE_LENGTH = 500

# The first pattern that matches the end of the name, in lower case and without separators, applies.
_NAME_PATTERNS = [
    (kind, re.compile(f"(?:{pattern})$"))
    for kind, pattern in [
        (
            NameKind.DATA,
            r"(?:prior|pre|payment|card|return|work|travel)authorization"
            r"|(?:page|paging|pagination|next|prev|previous|continuation|continue|cursor|sync|delta|resume"
            r"|scroll|skip|start|starting|offset|idempotency|stop|eos|bos|pad)token"
            r"|(?:sort|partition|primary|foreign|range|cache|routing|shard|idempotency|object|row|lookup"
            r"|project|issue|group|order|index|public|publishable)key",
        ),
        (NameKind.PASSWORD, r"pass(?:word|wd|phrase)"),
        (
            NameKind.KEY,
            r"(?:api|access|secret|private|subscription|signing|license|encryption|master|admin)key"
            r"|(?:access|refresh|id|auth|session|security|api|bearer|bot|csrf|private)token"
            r"|(?:client|api|app|webhook|jwt|signing|consumer|shared|auth|session|otp|token|key)secret",
        ),
        (NameKind.SHORT_TOKEN, r"secret|credentials?"),
        (NameKind.LONG_TOKEN, r"authorization|cookie|token|key|auth|sig|signature"),
    ]
]
_CREDENTIAL_VARIABLE = re.compile(r"(?:^|_)(?:TOKEN|SECRET|PAT|(PASS))(?:$|_\d)", re.IGNORECASE)

_STATUS_WORDS = frozenset(
    """absent accepted approved blank cannot changed common compromised confirmed declined denied disabled
    empty enabled error expired failed false granted hidden incorrect invalid long mandatory masked mismatch
    missing must nil none null ok optional pending provided redacted rejected required reset revoked short
    should string true undefined unchanged unknown unset updated valid weak wrong erforderlich falsch muss
    pflichtfeld ungültig obligatoire invalide requis doit obligatorio obligatoria requerido requerida
    inválido inválida incorrecta debe obrigatório obrigatória deve obbligatorio obbligatoria verplicht
    ongeldig""".split()  # noqa: SIM905
)
_CONSTRAINT_WORDS = frozenset(
    """cannot characters invalid match must required should too muss zeichen doit caractères debe deve
    caracteres caratteri moet tekens""".split()  # noqa: SIM905
)
_ERROR_CODE_WORDS = frozenset("errors field format is length not too validation value".split())  # noqa: SIM905
_DUMMY_WORDS = _STATUS_WORDS | frozenset(
    """anything changeme demo dummy example fake ignored llama lm lmstudio local localai mock na needed no not
    ollama placeholder replace sample studio test testing todo unused used vllm whatever your""".split()  # noqa: SIM905
)
_FILLER_WORDS = frozenset(
    "a anthropic api cpp for goes here is key me n openai password sk token value".split()  # noqa: SIM905
)
_WORD = re.compile(r"[^\W_]+")
_COUNTING = re.compile(r"x{3,}|0+|1+|(?:abc)?1234?5?6?7?8?9?0?")
_REFERENCE = re.compile(
    r"[*•x.…]+|<[\w .-]+>|\$\{[\w:.-]+\}|\$[A-Z_]+|\{\{?[\w .]+\}\}?|%\(\w+\)s|\[[A-Za-z ]+\]"
    r"|(?:os|self|settings|config|args|process)(?:\.[A-Za-z_]+)+"
)
_LOCATION = re.compile(r"(?:~?/|\.\.?/|[A-Za-z]:\\)[\w .\\/-]*|https?://[^\s@?]*")
_READABLE_SEGMENT = re.compile(r"[A-Z]{0,4}\d{1,11}|[vq]\d|[A-Z]+|[a-z]*(?:[A-Z][a-z]{2,})*[A-Z]?|PhD")
_CONSONANT_RUN = re.compile(r"[b-df-hj-np-tv-xz]{5}", re.IGNORECASE)
_SYMBOL = re.compile(r"[!#$%^*+=~@:]")
_MAX_WORD_LENGTH = 24
_SECRET_WORD = re.compile(r"secret|token|passw|(?:^|[-_])(?:key|tok|live)[-_]", re.IGNORECASE)
_ORDINARY_NOUN = re.compile(r"(?:authorization|cookie|credentials)$", re.IGNORECASE)
_PROSE = re.compile(r"(?!(?i:bearer|basic|token|key|bot) )[^\W\d_]{1,24}(?:[ ,._-]{1,2}[^\W\d_]{1,24})*\.?")
_PUBLIC_ADDRESS = re.compile(r"0x[0-9a-fA-F]{40}")


@lru_cache(maxsize=4096)
def classify_name(name: str) -> NameKind:
    normalized = "".join(_WORD.findall(name[-64:])).lower()
    return next((kind for kind, pattern in _NAME_PATTERNS if pattern.search(normalized)), NameKind.DATA)


def classify_variable(name: str) -> NameKind:
    """Like `classify_name`, but `CRM_TOKEN` and `DB_PASS` are unambiguous in an environment."""
    name = re.sub(r"_\d+$", "", name)
    kind = classify_name(name)
    if match := _CREDENTIAL_VARIABLE.search(name):
        if match[1]:
            return NameKind.PASSWORD
        return kind if kind is NameKind.DATA and name.upper().endswith("TOKEN") else NameKind.KEY
    return NameKind.SHORT_TOKEN if kind is NameKind.LONG_TOKEN else kind


def is_credential(name: str, value: str) -> bool:
    return is_credential_of_kind(classify_name(name), value)


def is_credential_of_kind(kind: NameKind, value: str) -> bool:
    if kind is NameKind.DATA or not value.strip() or _REFERENCE.fullmatch(value):
        return False
    if kind is NameKind.PASSWORD:
        return not _is_validation_message(value)
    if is_dummy(value) or _is_structure(value) or _is_location(value):
        return False
    words = value.split()
    if len(words) > 1:
        return kind is NameKind.KEY and any(
            len(word) >= MIN_TOKEN_LENGTH and not is_readable(word) for word in words
        )
    if kind is NameKind.KEY:
        return len(value) >= MIN_TOKEN_LENGTH or not (value.isalpha() and is_readable(value))
    min_length = MIN_TOKEN_LENGTH if kind is NameKind.LONG_TOKEN else _MIN_SHORT_TOKEN_LENGTH
    if len(value) < min_length or _PUBLIC_ADDRESS.fullmatch(value):
        return False
    return not is_readable(value) or (not value.isalpha() and bool(_SECRET_WORD.search(value)))


def is_status_word(value: str) -> bool:
    return value.lower() in _STATUS_WORDS


def is_evidently_data(name: str, value: str) -> bool:
    """Whether even an export keeps `value`: it is words, and `name` is also an ordinary noun."""
    return bool(_ORDINARY_NOUN.search(name) and _PROSE.fullmatch(value)) and not is_credential(name, value)


def is_dummy(value: str) -> bool:
    """Whether `value` only fills a required setting, as `not-needed`, `ollama` and `YOUR_API_KEY` do."""
    if len(value) > 64:
        return False
    if _REFERENCE.fullmatch(value):
        return True
    words = (word for word in _WORD.findall(value.lower()) if word not in _FILLER_WORDS)
    return all(word in _DUMMY_WORDS or _COUNTING.fullmatch(word) for word in words) and bool(
        re.fullmatch(r"[\w ./-]+", value)
    )


def is_readable(value: str) -> bool:
    """Whether `value` consists of words and short numbers, as `created_at` and `PA-2024-001234` do."""
    return not _SYMBOL.search(value) and all(map(_is_readable_segment, _WORD.findall(value)))


def _is_readable_segment(segment: str) -> bool:
    if not segment.isascii():
        return segment.isalpha()
    return (
        len(segment) <= _MAX_WORD_LENGTH
        and bool(_READABLE_SEGMENT.fullmatch(segment))
        and not (len(segment) >= 12 and _CONSONANT_RUN.search(segment))
    )


def _is_validation_message(value: str) -> bool:
    if len(value) > _MAX_MESSAGE_LENGTH:
        return False
    words = _WORD.findall(value.lower())
    if " " in value.strip():
        is_sentence = len(words) >= 3 and value[0].isupper() and value.endswith(".")
        has_status = not _STATUS_WORDS.isdisjoint(words[:1] + words[-1:])
        return is_sentence or has_status or not _CONSTRAINT_WORDS.isdisjoint(words)
    if value.endswith(("。", "です", "ください")) or value.startswith(("必填", "必須", "不能为空")):
        return True
    is_code = bool(re.fullmatch(r"[\w.-]+", value)) and not _STATUS_WORDS.isdisjoint(words)
    return is_code and all(word in _STATUS_WORDS or word in _ERROR_CODE_WORDS for word in words)


def _is_structure(value: str) -> bool:
    return value[0] + value[-1] in ("{}", "[]") and ('"' in value or "'" in value or len(value) == 2)


def _is_location(value: str) -> bool:
    """Whether `value` is the path or URL of a credential. A base64 key may also begin with a slash."""
    return bool(_LOCATION.fullmatch(value)) and all(
        len(segment) < 12 or _is_readable_segment(segment) for segment in _WORD.findall(value)
    )
