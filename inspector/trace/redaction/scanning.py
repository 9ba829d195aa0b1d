"""Prepares a text once for all detectors: normalised copies with equal offsets, and the phrases in it."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick

from inspector.trace.placeholders import PLACEHOLDER, PREFIX
from inspector.trace.redaction.lazy_pattern import compile_lazily
from inspector.trace.redaction.vocabulary import PHRASES, TERMS

# Scripts that put no spaces between words, or attach particles to them.
UNSPACED = "\u0e00-\u0e7f\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff"
UNSPACED_CHARACTER = compile_lazily(f"[{UNSPACED}]")

_ASCII_BYTES = bytes(range(128))
_MAX_REPLACED_CHARACTERS = 24
_BASE_LETTERS = dict(zip("øłđıёς’‘", "oldiеσ''", strict=True))
_FIRST_NON_LATIN = 0x250
_IDENTIFIER_GAP = re.compile(
    r"(?:[^\w\n,.;!?\0]|_|(?:ids?|numbers?|num|no|nr|n|numero|nummer|numer|code|codigo|codice|name|ref"
    r"|reference|is|was|es|e|est"
    r"|ist|lautet|de|du|номер)\b\.?|[º°]|番号|编号|号码?|號|번호|[は是为는은])*+"
)
_MAX_OPERATIONAL_DISTANCE = 40
_EXAMPLE_GAP = re.compile(r"[.,:]{0,2} [\"'`]?")


class Span(NamedTuple):
    start: int
    end: int
    label: str
    is_certain: bool = True  # False if only its shape suggests it, so that an order id can overrule it.


class Cue(NamedTuple):
    start: int
    end: int
    kind: str  # A key of TERMS or PHRASES.


class _Translation(dict[int, str]):
    """Converts each character of a text to one character, so that offsets are unchanged."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert
        self._ascii_table = bytes([*(ord(convert(chr(code))) for code in range(128)), *range(128, 256)])

    def __missing__(self, code_point: int) -> str:
        converted = self[code_point] = self._convert(chr(code_point))
        return converted

    def apply(self, text: str) -> str:
        """`bytes.translate` converts the ASCII characters, many times faster than `str.translate`."""
        data = text.encode(errors="surrogatepass")
        converted = data.translate(self._ascii_table).decode(errors="surrogatepass")
        if text.isascii():
            return converted
        others = set(data.translate(None, _ASCII_BYTES).decode(errors="surrogatepass"))
        changed = [character for character in others if self[ord(character)] != character]
        if len(changed) > _MAX_REPLACED_CHARACTERS:
            return text.translate(self)
        for character in changed:
            converted = converted.replace(character, self[ord(character)])
        return converted


def _narrow_character(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    if "\uff01" <= character <= "\uff5e":
        return chr(ord(character) - 0xFEE0)
    return {"\u3000": " ", "\u00a0": " ", "\u202f": " ", "\u2212": "-", "،": ","}.get(character, character)


def _fold_character(character: str) -> str:
    character = _narrow_character(character).lower()[0]
    base = unicodedata.normalize("NFD", character)[0]
    is_alphabetic = ord(base) < _FIRST_NON_LATIN or "\u0370" <= base <= "\u03ff" or base == "\u0627"
    folded = base if is_alphabetic else character
    return _BASE_LETTERS.get(folded, folded)


def _fold_word_character(character: str) -> str:
    return _fold_character(character) if unicodedata.category(character)[0] in "LNM" else " "


def _classify_character(character: str) -> str:
    return "9" if character.isdecimal() else "A" if character.isupper() else character


_NARROW = _Translation(_narrow_character)
_FOLD = _Translation(_fold_character)
_FOLD_WORDS = _Translation(_fold_word_character)
_SHAPE = _Translation(_classify_character)


def fold(text: str) -> str:
    """Return `text` in lower case and without accents. Offsets are unchanged."""
    return text.lower() if text.isascii() else _FOLD.apply(text)


def fold_words(text: str) -> str:
    """Like `fold`, with a space in place of each punctuation mark."""
    return _FOLD_WORDS.apply(text)


def compact(text: str) -> str:
    """Return the folded letters and digits of `text`, which all of its spellings share."""
    return fold_words(text).replace(" ", "")


def split_phrases(phrases: str) -> list[str]:
    return [phrase.strip() for phrase in phrases.split(",")]


class PhraseIndex:
    """Finds the phrases of a vocabulary in one pass."""

    def __init__(self, vocabulary: dict[str, str]) -> None:
        entries: dict[str, list[str]] = {}
        for kind, phrases in vocabulary.items():
            for phrase in split_phrases(phrases):
                words = fold_words(phrase).strip()
                if not UNSPACED_CHARACTER.search(words):
                    words = f"{'' if phrase[0] == '*' else ' '}{words}{'' if phrase[-1] == '*' else ' '}"
                entries.setdefault(words, []).append(kind)
                if kind in TERMS and len(words) > 9 and " " in words.strip():  # As in `dateOfBirth`.
                    entries.setdefault(re.sub(r"(?<=\S) (?=\S)", "", words), []).append(kind)
        self._entries = list(entries.items())
        self._automaton = AhoCorasick(list(entries))

    def find_cues(self, words: str) -> list[Cue]:
        """`words` is a result of `fold_words`. A phrase inside a longer one is omitted."""
        padded = f" {words} "
        matches = self._automaton.find_matches_as_indexes(padded, overlapping=True)
        if not words.isascii() and SCRIPT_CHANGE.search(padded):  # As in "PIN码".
            spaced = UNSPACED_CHARACTER.sub(" ", padded)
            matches = list({*matches, *self._automaton.find_matches_as_indexes(spaced, overlapping=True)})
        if not matches:
            return []
        located = []
        for index, start, end in matches:
            phrase, kinds = self._entries[index]
            if phrase[0] == " " and phrase[-1] != " " and (rest := _STEM_END.match(padded, end)):
                end = rest.end()
            located.append((start - (phrase[0] != " "), -(end - 1 - (phrase[-1] == " ")), kinds))
        cues: list[Cue] = []
        for start, negated_end, kinds in sorted(located):
            if not cues or -negated_end > cues[-1].end or (start, -negated_end) == cues[-1][:2]:
                cues += (Cue(start, -negated_end, kind) for kind in kinds)
        return cues


SCRIPT_CHANGE = compile_lazily(rf"[{UNSPACED}](?:[^ {UNSPACED}]|(?<=[^ {UNSPACED}].))")
_STEM_END = compile_lazily(rf"[^ {UNSPACED}]{{1,20}}")


@cache
def _get_prose_index() -> PhraseIndex:
    return PhraseIndex(
        {kind: phrases for kind, phrases in (TERMS | PHRASES).items() if kind != "operational"}
    )


@cache
def _get_operational_index() -> PhraseIndex:
    """These phrases are frequent, and matter only beside a candidate value."""
    return PhraseIndex({"operational": TERMS["operational"]})


class ScannedText:
    """`text`, `folded`, `words` and `shape` have the offsets of the original. Placeholders become NULs."""

    def __init__(self, original: str) -> None:
        if PREFIX in original:
            original = PLACEHOLDER.sub(lambda match: "\0" * len(match[0]), original)
        self.text = original if original.isascii() else _NARROW.apply(original)
        self.words = fold_words(self.text)

    @cached_property
    def folded(self) -> str:
        return fold(self.text)

    @cached_property
    def shape(self) -> str:
        """Each digit is `9` and each capital `A`, so that a substring test can rule out a pattern."""
        return _SHAPE.apply(self.text)

    @cached_property
    def cues(self) -> list[Cue]:
        return _get_prose_index().find_cues(self.words)

    def get_cues_between(self, start: int, end: int, *kinds: str) -> list[Cue]:
        """Return the phrases that end in the range; with `kinds`, only those kinds."""
        first, last = (bisect_right(self.cues, offset, key=lambda cue: cue.end) for offset in (start, end))
        return [cue for cue in self.cues[first:last] if not kinds or cue.kind in kinds]

    def get_preceding_cues(self, offset: int) -> list[Cue]:
        """Return the last phrase that ends by `offset`, once for each of its kinds."""
        index = bisect_right(self.cues, offset, key=lambda cue: cue.end)
        return [cue for cue in self.cues[max(index - 4, 0) : index] if cue.end == self.cues[index - 1].end]

    def has_operational_cue(self, start: int, end: int) -> bool:
        return bool(_get_operational_index().find_cues(self.words[start:end]))

    def follows_operational_cue(self, offset: int) -> bool:
        """Whether words such as "order number" directly precede `offset`."""
        start = max(offset - _MAX_OPERATIONAL_DISTANCE, 0)
        cues = _get_operational_index().find_cues(self.words[start:offset])
        return bool(cues and _IDENTIFIER_GAP.fullmatch(self.folded, start + cues[-1].end, offset))

    def is_example(self, offset: int) -> bool:
        """Whether "e.g." or "for example" directly precedes `offset`, as in a tool's description."""
        return any(
            cue.kind == "example" and _EXAMPLE_GAP.fullmatch(self.text, cue.end, offset)
            for cue in self.get_preceding_cues(offset)
        )
