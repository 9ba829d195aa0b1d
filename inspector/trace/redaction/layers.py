"""Looks through escapes and base64, so that a value is found however it is spelled."""

import base64
import html
import re
import string
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache

_BACKSLASH = (
    r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[\\\"'/bfnrt])"
)
_PERCENT = r"%[0-7][0-9a-fA-F]|%[c-fC-F][0-9a-fA-F](?:%[89abAB][0-9a-fA-F]){1,3}"
_ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z]{2,8});"
_MARKDOWN = r"\\[_@+-]"
_BACKSLASHES = re.compile(_BACKSLASH)
_ESCAPES = re.compile(f"{_BACKSLASH}|{_PERCENT}|{_ENTITY}|{_MARKDOWN}")
_CONTROLS = dict(zip("bfnrt", "\b\f\n\r\t", strict=True))

_BASE64 = re.compile(
    r"(?<![\w+/-])(?:(?:[A-Za-z0-9+/]{60,76}\r?\n)+[A-Za-z0-9+/]*+|[\w+/-]{11,}+)={0,2}", re.ASCII
)
# A substring test on these rules out most texts far more quickly than the pattern.
_BASE64_CLASSES = bytes(chr(code) in f"{string.ascii_letters}{string.digits}_+/-" for code in range(256))
_BASE64_RUN = b"\1" * 11
_PATH_PART = re.compile(r"[^/]{11,}")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1f]")
# How PNG, JPEG, GIF, RIFF, PDF, zip, gzip, MP3 and Ogg files begin in base64.
_FILE_OPENINGS = ("iVBORw0KGg", "/9j/", "R0lGOD", "UklGR", "JVBERi", "UEsDB", "H4sI", "SUQz", "T2dnU")
_FILE_SIGNATURES = tuple(
    signature.decode(errors="surrogateescape")
    for signature in (
        b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"%PDF-", b"PK\x03\x04", b"\x1f\x8b",
        b"\x28\xb5\x2f\xfd", b"ID3\x03", b"ID3\x04", b"OggS\x00",
    )
)  # fmt: skip
_SMALLEST_FILE = 24
_LARGE_FILE = 4000
_PLAIN_FILE = re.compile(
    rf"(?<![\w+/-])(?:{'|'.join(_FILE_OPENINGS)})"
    rf"[A-Za-z0-9+/]{{{_LARGE_FILE},}}+={{0,2}}(?=\\*[\"']|\)|\Z)"
)
_LONGEST_PATH = 8000


def unescape(text: str, *, backslashes_only: bool = False) -> str:
    return (_BACKSLASHES if backslashes_only else _ESCAPES).sub(lambda found: _meaning(found[0]), text)


class Layer:
    """A text with one level of escapes undone, and the way back to its places."""

    def __init__(self, outer: str) -> None:
        self._outer = outer
        self.text = unescape(outer) if "\\" in outer or "%" in outer or "&" in outer else outer

    def outer_place(self, place: int) -> int:
        ends, shifts = self._shifts
        return place + shifts[bisect_right(ends, place) - 1]

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        ends, shifts = [0], [0]
        for found in _ESCAPES.finditer(self._outer):
            shifts.append(shifts[-1] + len(found[0]) - len(_meaning(found[0])))
            ends.append(found.end() - shifts[-1])
        return ends, shifts


def is_binary_file(text: str) -> bool:
    """Whether `text` holds the bytes of a picture, PDF, archive or sound, decoded with `surrogateescape`."""
    return len(text) >= _SMALLEST_FILE and text.startswith(_FILE_SIGNATURES)


def rewrite_plain_files(text: str, for_file: Callable[[str], str]) -> str:
    """Large files that no escape interrupts. Taken out first, they spare each search most of a text."""
    return _PLAIN_FILE.sub(lambda found: for_file(found[0]), text) if len(text) > _LARGE_FILE else text


def rewrite_base64(
    text: str, rewrite: Callable[[str], str], for_file: Callable[[str], str]
) -> Iterator[tuple[int, int, str]]:
    """Each stretch of base64 that has to change, and what it becomes."""
    for found in _find_base64(text):
        if found[0].startswith(_FILE_OPENINGS) and len(found[0]) >= _SMALLEST_FILE:
            yield *found.span(), for_file(found[0])
            continue
        whole = _decoded(found[0])
        may_be_path = whole is None and "/" in found[0] and len(found[0]) <= _LONGEST_PATH
        in_path = _PATH_PART.finditer(text, *found.span()) if may_be_path else ()
        for part, inner in [(found, whole), *((each, _decoded(each[0])) for each in in_path)]:
            if inner is not None and (changed := rewrite(inner)) != inner:
                yield *part.span(), _encoded_like(part[0], changed)


def _find_base64(text: str) -> Iterator[re.Match[str]]:
    classes, offset = text.encode("ascii", "replace").translate(_BASE64_CLASSES), 0
    while (offset := classes.find(_BASE64_RUN, offset)) >= 0:
        match = _BASE64.match(text, offset)
        if match and ("/" in match[0] or not match[0].islower()):  # Most are words and identifiers.
            yield match
        offset = match.end() if match else offset + len(_BASE64_RUN)


def _decoded(encoded: str) -> str | None:
    if encoded.islower() or encoded.isupper() or (encoded.isalpha() and encoded.istitle()):
        return None
    with suppress(ValueError):
        inner = base64.urlsafe_b64decode(encoded + "==").decode()
        return None if _UNPRINTABLE.search(inner) else inner
    return None


def _encoded_like(original: str, text: str) -> str:
    encode = base64.urlsafe_b64encode if "-" in original or "_" in original else base64.b64encode
    encoded = encode(text.encode()).decode()
    return encoded.rstrip("=") if len("".join(original.split())) % 4 else encoded


@lru_cache(maxsize=8192)
def _meaning(escape: str) -> str:
    if escape[0] == "%":
        return bytes.fromhex(escape.replace("%", "")).decode(errors="replace")
    if escape[0] == "&":
        return html.unescape(escape) or "\ufffd"
    if escape[1] == "u":
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", errors="surrogatepass")
    return chr(int(escape[2:], 16)) if escape[1] == "x" else _CONTROLS.get(escape[1], escape[1])
