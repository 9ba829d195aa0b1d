"""Masks credentials in recordings and the library, and keeps all other data exactly."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property

import msgspec
from msgspec.structs import replace

from inspector.trace.credentials import (
    MIN_TOKEN_LENGTH,
    NameKind,
    classify_name,
    classify_variable,
    is_credential_of_kind,
    is_dummy,
    is_readable,
)
from inspector.trace.exact_json import Json
from inspector.trace.masked_values import ATTACHMENT_NAME, MaskedValue, describe_password, describe_token
from inspector.trace.masking_key import load_masking_key
from inspector.trace.placeholders import PLACEHOLDER, PREFIX, Placeholders
from inspector.trace.secrets import (
    HEADER_PREFIX,
    SecretMasker,
    decode_basic_password,
    is_distinctive,
    is_secret_variable,
    list_encodings,
)

_AUTHORIZATION = re.compile(r"(?P<scheme>[A-Za-z][\w-]* +)(?:(?P<parameters>[\w-]+=[^\s=].*)|(?P<token>\S+))")
_TOKEN_SCHEMES = frozenset({"apikey", "api-key", "basic", "bearer", "bot", "key", "oauth", "token"})
_SIGNED_PARAMETER = re.compile(r"(?:signature|response|token|mac|sig|credential|key)=", re.IGNORECASE)
_COOKIE = re.compile(r"(?<![^\s;,])(?P<name>[^\s;,=]+)=(?P<value>[^\s;,]+)")
_COOKIE_ATTRIBUTES = frozenset({"domain", "expires", "max-age", "path", "priority", "samesite", "version"})
_SESSION_COOKIE = re.compile(r"sess|sid|auth|token|jwt|csrf|xsrf|login|remember|secret|key", re.IGNORECASE)
_PASSPHRASE = re.compile(r"[A-Za-z0-9-]{16,}")  # Unlike a setting such as `customer_account_id`.
_TRAILING_NAME = re.compile(r"[\w-]*$")
_MAX_NAME_LENGTH = 40


class StorageMasker(SecretMasker):
    """Unlike the export masker, it examines the value as well as its name, and its placeholders are stable.

    Each encoding of a credential has its own placeholder, so a replay can restore the exact text.
    """

    def __init__(self) -> None:
        super().__init__()
        self.environment_values: dict[str, str] = {}  # By `MaskedValue.source`.
        self._sources: dict[str, str] = {}  # The inverse of `environment_values`.
        self._descriptions: dict[str, MaskedValue] = {}
        self._undescribed: dict[str, tuple[str, NameKind, str]] = {}  # Each value, its kind and its key id.
        self._used: dict[str, None] = {}  # An ordered set of the placeholders in masked text.
        self._variable = ""  # The environment variable that is being learned.
        self._has_surrogates = False

    @cached_property
    def placeholders(self) -> Placeholders:
        return Placeholders(load_masking_key())

    def learn(self, value: str, placeholder: str = "") -> str:
        return self._mask_credential(value, NameKind.KEY)

    def learn_environment(self, environment: Mapping[str, str]) -> None:
        used = dict(self._used)
        for name, value in sorted(environment.items()):
            self._variable = name
            kind = classify_variable(name) if is_secret_variable(name) else NameKind.DATA
            is_password = kind is NameKind.PASSWORD and not is_dummy(value)
            is_key = kind is NameKind.SHORT_TOKEN and bool(_PASSPHRASE.fullmatch(value))
            if is_password or is_key or is_credential_of_kind(kind, value):
                self._mask_credential(value, kind)
            else:
                self._mask_found(value)
                if kind is NameKind.KEY and value:  # A replay restores a dummy key as it does a real one.
                    self._add_source(name, value)
        self._variable, self._used = "", used

    def learn_keyring(self, secrets: Mapping[str, str]) -> None:
        """The user marked each of `secrets` as secret, so its variable's name is irrelevant."""
        used = dict(self._used)
        for name, value in secrets.items():
            self._variable = name
            is_password = classify_variable(name) is NameKind.PASSWORD
            self._mask_credential(value, NameKind.PASSWORD if is_password else NameKind.KEY, min_length=6)
        self._variable, self._used = "", used

    def add_surrogate(self, surrogate: str, placeholder: str) -> None:
        """Store `surrogate`, which a replay gives to the agent, as the placeholder that it stands for."""
        if surrogate != placeholder:
            self._spellings.add({surrogate}, placeholder)
        self._has_surrogates = True

    def inherit_descriptions(self, masked_values: Iterable[MaskedValue]) -> None:
        """Keep describing the original's placeholders, which a replay copies with each recorded answer."""
        for masked in masked_values:
            self._descriptions[masked.placeholder] = masked
            self._used[masked.placeholder] = None

    def start_run(self) -> None:
        """Restrict `build_attachments` to the values that are masked from now on."""
        self._used = {}

    def build_attachments(self) -> dict[str, Json]:
        """The run's `masked_values` attachment, or nothing if no value was masked."""
        descriptions = list(filter(None, map(self._describe, list(self._used))))
        return {ATTACHMENT_NAME: msgspec.to_builtins(descriptions)} if descriptions else {}

    def mask_text(self, text: str) -> str:
        masked = super().mask_text(text)
        if masked is not text and PREFIX in masked:
            self._used |= dict.fromkeys(PLACEHOLDER.findall(masked))
        return masked

    def _mask_credential(self, value: str, kind: NameKind, *, min_length: int = 0) -> str:
        """Return the placeholder of `value`. A distinctive value is also masked wherever else it occurs."""
        if not value or PLACEHOLDER.search(value):
            return value
        if self._variable:
            self._add_source(self._variable, value)
        if (placeholder := self._spellings.placeholder_of(value)) is None:
            placeholder = self._create_placeholder(value, kind)
            is_ambiguous = kind is NameKind.SHORT_TOKEN and not self._variable
            is_unique = len(value) >= MIN_TOKEN_LENGTH if is_ambiguous else is_distinctive(value)
            is_marked = 0 < min_length <= len(value) and not (value.isalpha() and value.islower())
            if (is_unique or is_marked) and not is_dummy(value):
                self._add_encodings(value, kind)
        self._used[placeholder] = None
        return placeholder

    def _add_encodings(self, value: str, kind: NameKind) -> None:
        encodings = list_encodings(value)
        texts = dict.fromkeys([value, *encodings.values()])
        if source := self._variable and self._sources[value]:
            for encoding, text in encodings.items():
                self.environment_values[f"{source}:{encoding}"] = text
                self._sources.setdefault(text, f"{source}:{encoding}")
        self._spellings.add_each(
            {
                text: self._create_placeholder(text, kind if text == value else NameKind.PASSWORD)
                for text in texts
            }
        )

    def _add_source(self, variable: str, value: str) -> None:
        """A variable such as `DATABASE_URL` may hold several credentials, which are numbered."""
        source, index = variable, 1
        while self.environment_values.setdefault(source, value) != value:
            source, index = f"{variable}#{index}", index + 1
        self._sources.setdefault(value, source)

    def _create_placeholder(self, value: str, kind: NameKind) -> str:
        placeholder = self.placeholders.of("secret", value)
        # A value derived from a surrogate cannot be compared with the original's.
        key_id = "" if self._has_surrogates else self.placeholders.key_id
        self._undescribed.setdefault(placeholder, (value, kind, key_id))
        return placeholder

    def _describe(self, placeholder: str) -> MaskedValue | None:
        """None for a placeholder that another masker made. Most encodings never occur, so this is lazy."""
        if placeholder not in self._descriptions and placeholder in self._undescribed:
            value, kind, key_id = self._undescribed[placeholder]
            is_password = kind is NameKind.PASSWORD or is_readable(value)
            description = (describe_password if is_password else describe_token)(placeholder, value)
            source = self._sources.get(value, "")
            self._descriptions[placeholder] = replace(description, key_id=key_id, source=source)
        return self._descriptions.get(placeholder)

    def _mask_match(self, match: re.Match[str], group: str) -> str:
        if PLACEHOLDER.fullmatch(value := match[group]):
            return value
        groups = match.groupdict()
        if groups.get("name"):
            name_end = match.end("name")
            name = _TRAILING_NAME.search(match.string[max(name_end - _MAX_NAME_LENGTH, 0) : name_end])
            assert name
            scheme = groups.get("scheme") or groups.get("bare_scheme") or ""
            full_name = name[0] if len(name[0]) > len(match["name"]) else match["name"]
            if group == "bare" and is_dummy(value):  # Source code, such as `password=password`.
                return value
            masked = self._mask_field(full_name, scheme + value).removeprefix(scheme)
            is_complete = group == "bare" or PLACEHOLDER.fullmatch(masked)
            return masked if is_complete else self._mask_found(masked)  # Data may hold a credential.
        if variable := groups.get("variable"):
            kind = classify_variable(variable)
        elif groups.get("parameter"):
            kind = NameKind.LONG_TOKEN if match["parameter"].lower() == "key" else NameKind.KEY
        elif groups.get("url"):
            kind = NameKind.DATA if value.lower() == "password" else NameKind.PASSWORD
        else:
            return value if is_dummy(value) else self._mask_credential(value, NameKind.KEY)
        return self._mask_credential(value, kind) if is_credential_of_kind(kind, value) else value

    def _mask_named_text(self, name: str, value: str) -> str:
        return self.mask_text(self._mask_field(name, value))

    def _mask_field(self, name: str, value: str) -> str:
        kind = classify_name(name)
        if name.lower().endswith("cookie") and "=" in value.rstrip("="):
            return _COOKIE.sub(self._mask_cookie, value)
        if kind is not NameKind.PASSWORD and (authorization := _AUTHORIZATION.fullmatch(value)):
            return self._mask_authorization(authorization)
        if kind is NameKind.LONG_TOKEN and (HEADER_PREFIX in name or name.lower().startswith("x-")):
            kind = NameKind.KEY
        elif name == "Authorization":
            kind = NameKind.SHORT_TOKEN
        return self._mask_credential(value, kind) if self._is_credential(kind, value) else value

    def _is_credential(self, kind: NameKind, value: str) -> bool:
        is_configured = kind in (NameKind.KEY, NameKind.PASSWORD) and value in self._sources
        return (is_configured and not is_dummy(value)) or is_credential_of_kind(kind, value)

    def _mask_authorization(self, match: re.Match[str]) -> str:
        scheme, token, scheme_name = match["scheme"], match["token"], match["scheme"].strip().lower()
        if parameters := match["parameters"]:
            is_signed = _SIGNED_PARAMETER.search(parameters)
            return scheme + self._mask_credential(parameters, NameKind.PASSWORD) if is_signed else match[0]
        if scheme_name == "basic" and (password := decode_basic_password(token)) is not None:
            self._mask_credential(password, NameKind.PASSWORD)
            return scheme + self._mask_credential(token, NameKind.PASSWORD)
        kind = NameKind.KEY if scheme_name in _TOKEN_SCHEMES else NameKind.LONG_TOKEN
        is_bearer = scheme_name == "bearer" and not is_dummy(token)
        if is_bearer or self._is_credential(kind, token):  # "Basic coverage" is data.
            return scheme + self._mask_credential(token, NameKind.KEY)
        return match[0]

    def _mask_cookie(self, match: re.Match[str]) -> str:
        name, value = match["name"], match["value"]
        if name.lower() in _COOKIE_ATTRIBUTES:
            return match[0]
        kind = NameKind.KEY if _SESSION_COOKIE.search(name) else NameKind.SHORT_TOKEN
        is_secret = is_credential_of_kind(kind, value)
        return f"{name}={self._mask_credential(value, kind)}" if is_secret else match[0]
