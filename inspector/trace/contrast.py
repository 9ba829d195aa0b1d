"""Short descriptions of two unequal values that a reader can always tell apart."""

import re
import unicodedata

from rapidfuzz.distance import Prefix

from inspector.trace.equality import Equality, are_scalars_equal
from inspector.trace.exact_json import Json, as_text

_MAX_LENGTH = 60
_MAX_PREFIX_LENGTH = 30
_MIN_PREFIX_LENGTH = 10
_WHITESPACE = re.compile(r"[ \t\r\n]+")
_WHITESPACE_NAMES = {" ": "<space>", "\t": "<tab>", "\n": "<newline>", "\r": "<return>"}
# Characters that `str.isprintable` accepts and fonts draw as blank: fillers and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_TYPE_NAMES = {str: "text", int: "number", float: "number", bool: "boolean", dict: "object", list: "list"}


def describe_values(left: Json, right: Json, *, always_quote: bool = False) -> tuple[str, str]:
    """Return a one-line excerpt of each value, taken around their first difference.

    Where the excerpts would look alike, the differing character is escaped (`<newline>`, `<U+0430>`) or the
    types are named. Strings are quoted if either has a space, or with `always_quote`.
    """
    values = left, right
    texts = as_text(left), as_text(right)
    index = Prefix.similarity(*texts)
    start = _find_excerpt_start(texts[0], index)
    excerpts = [_format_excerpt(text, start) for text in texts]
    look_alike = not _are_visibly_different(*excerpts)
    if look_alike and texts[0] != texts[1]:
        excerpts = [_format_excerpt(text, start, index) for text in texts]
        if not _are_visibly_different(*excerpts):
            excerpts = [ascii(text[start : start + _MAX_LENGTH])[1:-1] for text in texts]
    types_differ = isinstance(left, str) != isinstance(right, str)
    name_types = types_differ and (look_alike or are_scalars_equal(left, right, Equality.COERCED))
    quote = always_quote or look_alike or name_types or not all(excerpts)
    quote = quote or any(isinstance(value, str) and " " in value for value in values)
    descriptions = []
    for value, excerpt in zip(values, excerpts, strict=True):
        description = f"“{excerpt}”" if quote and isinstance(value, str) else excerpt
        type_name = _TYPE_NAMES.get(type(value)) if name_types else None
        descriptions.append(f"{description} ({type_name})" if type_name else description)
    return descriptions[0], descriptions[1]


def _find_excerpt_start(text: str, index: int) -> int:
    """Return an offset shortly before `index`, at the start of a word if one is near."""
    if index <= _MAX_PREFIX_LENGTH:
        return 0
    return max(text.rfind(" ", 0, index - _MIN_PREFIX_LENGTH) + 1, index - _MAX_PREFIX_LENGTH)


def _format_excerpt(text: str, start: int, escape_index: int | None = None) -> str:
    """Collapse whitespace and escape invisible characters, and also the character at `escape_index`."""
    stop = start + 8 * _MAX_LENGTH
    excerpt = text[start:stop]
    if escape_index is not None and escape_index < len(text):
        excerpt = text[start:escape_index] + _escape(text[escape_index]) + text[escape_index + 1 : stop]
    excerpt = _WHITESPACE.sub(" ", excerpt).strip(" ")
    if len(excerpt) > _MAX_LENGTH:
        excerpt = excerpt[: _MAX_LENGTH - 1].rstrip(" ") + "…"
    excerpt = "".join(
        character if character.isprintable() and not _BLANK.match(character) else _escape(character)
        for character in excerpt
    )
    return f"…{excerpt}" if start else excerpt


def _escape(character: str) -> str:
    if "!" <= character <= "~":
        return character
    return _WHITESPACE_NAMES.get(character) or f"<U+{ord(character):04X}>"


def _are_visibly_different(left: str, right: str) -> bool:
    """Return False if the first difference may be a Unicode form or a homoglyph."""
    left, right = unicodedata.normalize("NFKC", left), unicodedata.normalize("NFKC", right)
    if left == right:
        return False
    index = Prefix.similarity(left, right)
    characters = left[index : index + 1] + right[index : index + 1]
    if characters.isascii() or abs(len(left) - len(right)) > 1:
        return True
    if len(characters) == 1:
        return not unicodedata.category(characters).startswith("M")
    scripts = {unicodedata.name(character, "").partition(" ")[0] for character in characters}
    return characters.isalpha() and len(scripts) == 1
