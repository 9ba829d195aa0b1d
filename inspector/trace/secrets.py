"""Finds keys, tokens and passwords, and masks each value wherever else it occurs.

This is the strict masker of exports, which masks any value that has a credential-like name, unless it is
evidently data. `StorageMasker` narrows it for recordings and the library.
"""

import base64
import json
import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from inspector.trace.credentials import is_evidently_data, is_status_word
from inspector.trace.events import Event, event_from_json, event_to_json
from inspector.trace.exact_json import Json, dumps
from inspector.trace.placeholders import PLACEHOLDER, Placeholders
from inspector.trace.spellings import Spellings

HEADER_PREFIX = "header."  # Marks a name as an HTTP header's, as OpenTelemetry attributes do.
_NAME = (
    r"api[-_ ]?key|(?:access|secret|private|subscription|signing|account|license)[-_]?key|secret"
    r"|pass(?:word|wd|phrase)|authorization|cookie|credentials?"
    r"|(?:access|refresh|id|auth|session|security|api|bearer|bot|csrf|private)[-_]?token"
)
_SECRET_NAME = re.compile(rf"(?:{_NAME})$", re.IGNORECASE)
# These name secrets too, but as often a word, a cursor or an id, so the value must look like a secret.
_LOOSE_NAME = re.compile(r"(?:^|[-_])(?<!page[-_])(?<!next[-_])token$", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(r"(?:^|_)(?:KEY|TOKEN|SECRET|PASS|PAT|AUTH)(?:$|_\d)", re.IGNORECASE)
_SCHEME = re.compile(r"(?:Bearer|Basic|Token|Key) +(?=\S+$)", re.IGNORECASE)

# A search is slow, so it is tried only near its hints: a match must begin within _REACH characters of one.
# The group `secret` is the part to mask.
_REACH = 25
_SEARCHES = [
    (hints, re.compile(rf"(?s:.{{0,{2 * _REACH}}}?)(?:{pattern})"))
    for hints, pattern in [
        (
            ("sk-", "k_live_", "k_test_", "whsec_", "gsk_", "hf_", "xai-", "lsv2_", "glpat-", "xox"),
            r"(?:(?<![\w-])|(?<=\\n))(?P<secret>(?:sk-|[sr]k_(?:live|test)_|whsec_|gsk_|hf_|xai-|lsv2_|glpat-"
            r"|xox[abprs]-)(?=[\w-]{0,99}[0-9A-Z])[\w-]{16,})",
        ),
        (
            ("ghp_", "gho_", "ghs_", "github_pat_", "akia", "aiza", "eyj"),
            r"(?:(?<![\w+/-])|(?<=\\n))(?P<secret>(?:gh[pos]_|github_pat_)\w{20,}|AKIA[0-9A-Z]{16}\b"
            r"|AIza[\w-]{35}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})",
        ),
        (
            ("sg.", "ya29.", "npm_", "tvly-", "hooks.slack.com"),
            r"(?P<secret>\b(?:SG\.[\w-]{16,}\.|ya29\.|tvly-)[\w-]{24,}|\bnpm_[A-Za-z0-9]{36}\b"
            r"|(?<=hooks\.slack\.com/services/)[\w/]{24,})",
        ),
        (("_token=",), r"(?P<variable>[A-Z]{1,20}_TOKEN)=(?P<secret>(?=[\w.-]{0,99}\d)[\w.-]{16,})"),
        (("private key-",), r"PRIVATE KEY-----(?P<secret>[^-]{40,})-----END"),
        (("bearer ",), r"(?i:bearer) (?P<secret>(?=[\w.~+/-]{0,99}\d)[\w.~+/-]{8,}=*)"),
        (("://",), r"(?P<url>://)[^\s/:@\"'\\]{0,200}:(?P<secret>[^\s/@\"'\\]{1,200})@"),
        (
            ("key=", "token=", "sig=", "signature="),
            r"(?i:[?&](?P<parameter>key|token|sig|[\w-]{0,20}signature))=(?P<secret>[\w%.~+/-]{16,})",
        ),
        (
            ("key", "secret", "passw", "passphrase", "authorization", "cookie", "credential", "token"),
            rf"(?P<name>(?i:{_NAME}"
            r"|[\"']token(?=\\*[\"']: ?\\*[\"'][\w.-]{16})))(?:"
            r"(?:\\*[\"'])? ?[:=] ?(?P<quote>\\*[\"'])(?P<scheme>Bearer |Basic )?"
            r"(?P<secret>(?:(?!(?P=quote))(?:\\{3}[\"']|\\[\\\"']|[^\n])){1,4000}+)(?P=quote)"
            r"|(?:=|: (?P<bare_scheme>Basic )?(?=[\w.~+/-]{0,99}\d)(?=[\w.~+/-]{8}))"
            r"(?P<bare>[\w%.~+/!@#$^*-]+=*))",
        ),
    ]
]
_SEARCH_OF_HINT = [number for number, (hints, _) in enumerate(_SEARCHES) for _ in hints]
_TEXT_HINTS = BytesAhoCorasick([hint.encode() for hints, _ in _SEARCHES for hint in hints])
# The same hints for serialised JSON, narrowed where most records would hold the plain one.
_NAME_ENDS = ('"', "\\", "'", ":", "=", " ")
_KEY_KINDS = ("api", "access", "secret", "private", "subscription", "signing", "account", "license")
_HINTS = BytesAhoCorasick(
    [
        hint.encode()
        for hint in {hint for hints, _ in _SEARCHES for hint in hints} - {"token", "key", "://"}
        | {f"token{end}" for end in _NAME_ENDS}
        | {f"{kind}{gap}key" for kind in _KEY_KINDS for gap in ("", " ")}
        | {"-key", "_key"}
    ],
    matchkind=MatchKind.LeftmostFirst,  # Only this kind is searched with SIMD, and only up to 64 hints.
)
# An encoded file holds every hint by chance, and is longer than any key.
_BLOB_LENGTH = 20_000
_BLOB = re.compile(rf"(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{{{_BLOB_LENGTH},}})")
_HALF_BLOB = re.compile(rf"[A-Za-z0-9+/]{{{_BLOB_LENGTH // 2}}}")
_URL_PASSWORD = re.compile(rb"://[^\s/:@\"]{0,200}:[^\s/@\"]{1,200}@")


@lru_cache(maxsize=4096)
def names_a_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def is_secret_variable(name: str) -> bool:
    return names_a_secret(name) or bool(_SECRET_VARIABLE.search(name))


def is_distinctive(value: str) -> bool:
    """Whether to mask `value` everywhere. A word such as `test` is masked only in its own field."""
    return len(value) >= 16 or (len(value) >= 8 and not value.isalpha())


def list_encodings(value: str) -> dict[str, str]:
    """The texts that `value` becomes in JSON, a URL or base64, by the name of the encoding."""
    data, escaped = value.encode(errors="surrogatepass"), dumps(value).decode()[1:-1]
    return {
        "json": escaped,
        "json-twice": dumps(escaped).decode()[1:-1],
        "json-ascii": json.dumps(value)[1:-1],
        "json-slashes": escaped.replace("/", "\\/"),
        "url": quote(data, safe=""),
        "form": quote_plus(data),
        "url-decoded": unquote(value),
        "base64": base64.b64encode(data).decode(),
    }


def decode_basic_password(token: str) -> str | None:
    """The password in the token of a `Basic` authorization header, or None if `token` is not one."""
    try:
        _, separator, password = base64.b64decode(token).decode().partition(":")
    except ValueError:
        return None
    return password if separator else None


class SecretMasker:
    """One for each file or export: it remembers what it has found."""

    def __init__(self, placeholders: Placeholders | None = None) -> None:
        self._placeholders = placeholders or Placeholders()
        self._spellings = Spellings()

    def __len__(self) -> int:
        return len(self._spellings)

    def learn(self, value: str, placeholder: str = "") -> str:
        """Mask `value` from now on, and give its placeholder."""
        if known := self._spellings.placeholder_of(value):
            return known
        if not value or PLACEHOLDER.search(value) or is_status_word(value):
            return value
        if not placeholder and not is_distinctive(value):
            return self._placeholders.of("secret", value)
        placeholder = placeholder or self._placeholders.of("secret", value)
        self._spellings.add({value, *list_encodings(value).values()}, placeholder)
        return placeholder

    def learn_environment(self, environment: Mapping[str, str]) -> None:
        for name, value in environment.items():
            self.learn(value) if is_secret_variable(name) else self.mask_text(value)

    def may_hold_secret(self, serialised: bytes) -> bool:
        """A quick test of JSON text, so that most records need no walk."""
        return (
            bool(_HINTS.find_matches_as_indexes(serialised.lower()))
            or self._spellings.occur_in(serialised)
            or (b"@" in serialised and bool(_URL_PASSWORD.search(serialised)))
        )

    def mask(self, value: Json) -> Json:
        known = len(self)
        masked = self._walk(value)
        return masked if len(self) == known else self._walk(masked)  # A late find may stand earlier too.

    def mask_event(self, event: Event) -> Event:
        fields = event_to_json(event)
        return event_from_json(self.mask(fields)) if self.may_hold_secret(dumps(fields)) else event

    def mask_text(self, text: str) -> str:
        if len(text) < 6:
            return text
        text = self._spellings.replace(text)
        if not _may_hold_blob(text):
            return self._mask_found(text)
        parts = _BLOB.split(text)
        parts[::2] = map(self._mask_found, parts[::2])
        return "".join(parts)

    def _mask_found(self, text: str) -> str:
        hinted = _hinted(text)
        for number, (_, search) in enumerate(_SEARCHES if hinted else ()):
            if number in hinted and (masked := self._mask_near(hinted[number], search, text)) != text:
                text, hinted = masked, _hinted(masked)
        return text

    def _mask_near(self, hints: list[int], search: re.Pattern[str], text: str) -> str:
        pieces: list[str] = []
        copied = tried = 0
        for hint in sorted(hints):
            while (at := max(tried, hint - _REACH)) <= hint + _REACH:
                if match := search.match(text, at):
                    group = "secret" if match["secret"] else "bare"
                    pieces += text[copied : match.start(group)], self._mask_match(match, group)
                    copied, tried = match.end(group), match.end()
                else:
                    tried = at + 2 * _REACH + 1
        return "".join([*pieces, text[copied:]])

    def _mask_match(self, match: re.Match[str], group: str) -> str:
        """The replacement for `group` of a match of one of `_SEARCHES`."""
        value, groups = match[group], match.groupdict()
        has_scheme = groups.get("scheme") or groups.get("bare_scheme")
        if groups.get("name") and not has_scheme and is_evidently_data(groups["name"], value):
            return value
        if value.startswith("eyJ") and PLACEHOLDER.fullmatch(value.rpartition(".")[2]):
            return self._placeholders.of("secret", value)  # The claims in `MaskedValue.unsigned_jwt`.
        return self.learn(value)

    def _walk(self, value: Json) -> Json:
        if isinstance(value, str):
            return self.mask_text(value)
        if isinstance(value, dict):
            if "encoded_response" in value and "response" in value:
                return self._walk_exchange(value)
            # OTLP, Jaeger and HAR spell a field as its name beside its value.
            if "value" in value and isinstance(name := value.get("key", value.get("name")), str):
                value = value | {"value": self._wrapped_field(name, value["value"])}
            return {self._key(key): self._field(key, item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            if len(value) == 2 and isinstance(value[0], str) and _is_header(value[0]):
                return [value[0], self._field(HEADER_PREFIX + value[0], value[1])]
            return [self._walk(item) for item in value]
        return value

    def _walk_exchange(self, exchange: dict[str, Json]) -> Json:
        """`encoded_response` is the compressed `response`, so it is kept only if that is unchanged."""
        masked = self._walk({key: item for key, item in exchange.items() if key != "encoded_response"})
        return exchange | masked if masked["response"] == exchange["response"] else masked

    def _key(self, key: str) -> str:
        return self.mask_text(key) if len(key) >= 16 else key

    def _wrapped_field(self, name: str, value: Json) -> Json:
        if not names_a_secret(name) and not _LOOSE_NAME.search(name):
            return value
        if isinstance(value, dict):
            return {key: self._wrapped_field(name, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._wrapped_field(name, item) for item in value]
        return self._field(name, value)

    def _field(self, name: str, value: Json) -> Json:
        if isinstance(value, list) and names_a_secret(name):
            return [self._field(name, item) for item in value]
        if not isinstance(value, str) or not (
            names_a_secret(name) or (len(value) >= 16 and " " not in value and _LOOSE_NAME.search(name))
        ):
            return self._walk(value)
        return self._mask_named_text(name, value)

    def _mask_named_text(self, name: str, value: str) -> str:
        """The replacement for the `value` of a field or header with a credential-like `name`."""
        if not name.startswith(HEADER_PREFIX) and is_evidently_data(name, value):
            return value
        if name.lower().endswith("cookie"):
            return re.sub(r"(?<==)[^;,\s]{8,}(?=;|$)", lambda match: self.learn(match[0]), value)
        scheme = found[0] if (found := _SCHEME.match(value)) else ""
        secret = value.removeprefix(scheme)
        if scheme.lower().startswith("basic"):
            self.learn(decode_basic_password(secret) or "")
        return scheme + self.learn(secret)


def _may_hold_blob(text: str) -> bool:
    """Any blob covers one of the stretches of half its length."""
    return len(text) >= _BLOB_LENGTH and any(
        _HALF_BLOB.match(text, at) for at in range(0, len(text), _BLOB_LENGTH // 2)
    )


def _hinted(text: str) -> dict[int, list[int]]:
    """Where hints begin, by their search's place in _SEARCHES."""
    lowered = text.encode("ascii", "replace").lower()  # A byte for each character, so that places agree.
    places: dict[int, list[int]] = {}
    for hint, at, _ in _TEXT_HINTS.find_matches_as_indexes(lowered, overlapping=True):
        places.setdefault(_SEARCH_OF_HINT[hint], []).append(at)
    return places


def _is_header(name: str) -> bool:
    """Tells a header's name and value from two words in a list, such as a schema's required fields."""
    return ("-" in name and " " not in name) or name.lower() in ("authorization", "cookie", "apikey")
