"""What a recording keeps about each masked credential, and the surrogate that a replay builds from it."""

import hashlib
import re
import string
import uuid
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from inspector.trace.credentials import MIN_TOKEN_LENGTH
from inspector.trace.exact_json import Json
from inspector.trace.placeholders import Placeholders
from inspector.trace.runs import Context
from inspector.trace.secrets import list_encodings

ATTACHMENT_NAME = "masked_values"
_MAX_LENGTH = 8192
_MIN_RANDOM_LENGTH = 12  # A shorter surrogate could occur in ordinary data.
_JWT = re.compile(r"(eyJ[\w-]+\.[\w-]+\.)[\w-]+", re.ASCII)
_VENDOR_PREFIX = re.compile(r"AKIA|AIza|ya29\.|SG\.|(?:[a-z][a-z0-9]{1,6}[_-]){1,3}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ALPHABETS = {
    "digits": "123456789",
    "hex": "0123456789abcdef",
    "upper": string.ascii_uppercase + string.digits,
    "": string.ascii_letters + string.digits,
}


class MaskedValue(Struct, omit_defaults=True, frozen=True):
    placeholder: str
    key_id: str = ""  # Different placeholders with one `key_id` stand for different values.
    source: str = ""  # The environment variable, with a suffix for a part or an encoding of its value.
    length: Annotated[int, Meta(ge=0, le=_MAX_LENGTH)] = 0  # 0: the format is not recorded.
    prefix: str = ""
    alphabet: str = ""
    unsigned_jwt: str = ""  # The header and claims, with `placeholder` for the signature.


def read_masked_values(context: Context) -> dict[str, MaskedValue]:
    """By placeholder. Empty for another tool's trace and for an invalid attachment."""
    try:
        values = msgspec.convert(context.attachments.get(ATTACHMENT_NAME, []), list[MaskedValue])
    except ValueError:
        return {}
    return {value.placeholder: value for value in values}


def merge_masked_values(attachments: dict[str, Json], others: dict[str, Json]) -> dict[str, Json]:
    """Return `attachments` with the `masked_values` of `others` added."""
    if ATTACHMENT_NAME not in others:
        return attachments
    added, kept = (read_masked_values(Context(attachments=each)) for each in (others, attachments))
    return attachments | {ATTACHMENT_NAME: msgspec.to_builtins(list((kept | added | kept).values()))}


def is_placeholder_of(placeholder: str, value: str, placeholders: Placeholders) -> bool:
    """Whether `placeholders` made `placeholder` from `value`, or from one of its encodings."""
    texts = {value, *list_encodings(value).values()}
    return any(placeholders.of("secret", text) == placeholder for text in texts)


def describe_token(placeholder: str, token: str) -> MaskedValue:
    """The public format of `token`. No character of its random part is kept."""
    if not MIN_TOKEN_LENGTH <= len(token) <= _MAX_LENGTH:
        return describe_password(placeholder, token)
    if jwt := _JWT.fullmatch(token):
        return MaskedValue(placeholder, length=len(token), unsigned_jwt=jwt[1] + placeholder)
    if _UUID.fullmatch(token):
        return MaskedValue(placeholder, length=len(token), alphabet="uuid")
    match = _VENDOR_PREFIX.match(token)
    prefix = match[0] if match and len(token) - match.end() >= MIN_TOKEN_LENGTH else ""
    characters = set(token.removeprefix(prefix))
    alphabet = next((name for name, letters in _ALPHABETS.items() if characters <= {"0", *letters}), "")
    return MaskedValue(placeholder, length=len(token), prefix=prefix, alphabet=alphabet)


def describe_password(placeholder: str, password: str) -> MaskedValue:
    """The length stays secret. A numeric password gets a numeric surrogate, which keeps JSON text valid."""
    if password.isdecimal():
        return MaskedValue(placeholder, length=_MIN_RANDOM_LENGTH, alphabet="digits")
    return MaskedValue(placeholder)


def build_surrogate(masked: MaskedValue) -> str | None:
    """A value in the credential's format, the same in every replay. None if the format is not recorded."""
    jwt = _JWT.fullmatch(masked.unsigned_jwt)
    prefix = jwt[1] if jwt else masked.prefix if _VENDOR_PREFIX.fullmatch(masked.prefix) else ""
    if not masked.length or (masked.unsigned_jwt and not jwt):  # An export masks the claims.
        return None
    random_length = max(masked.length - len(prefix), _MIN_RANDOM_LENGTH)
    random_bytes = hashlib.shake_128(masked.placeholder.encode()).digest(max(random_length, 16))
    if masked.alphabet == "uuid":
        return str(uuid.UUID(bytes=random_bytes[:16], version=4))
    letters = _ALPHABETS.get(masked.alphabet, _ALPHABETS[""])
    return prefix + "".join(letters[byte % len(letters)] for byte in random_bytes[:random_length])
