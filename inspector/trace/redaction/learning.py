"""Remembers private values with their parts and variants, and the values that must stay."""

import re
import string
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from itertools import pairwise

from inspector.trace.redaction.addresses import split_address
from inspector.trace.redaction.caseless_names import split_caseless_name
from inspector.trace.redaction.credentials import find_link_tokens
from inspector.trace.redaction.dates import MAX_DATE_LENGTH, KnownDates, find_dates
from inspector.trace.redaction.known import KnownValue, KnownValues
from inspector.trace.redaction.layers import Layer
from inspector.trace.redaction.lexicon import is_reserved_word, look_up_word
from inspector.trace.redaction.names import PARTICLES
from inspector.trace.redaction.numbers import KnownNumbers, digits_of
from inspector.trace.redaction.overrides import Overrides
from inspector.trace.redaction.scanning import ScannedText, Span, compact, fold_words

_PROTOCOL_WORDS = (
    "assistant content false function message none null object string system text tool true type user"
)
_NUMBER_LABELS = frozenset({"phone", "card", "account", "id", "passport"})
_NAME_SEPARATOR = re.compile(r"[\s,/・·.-]+")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue"})
_IDENTIFIER_CHARACTERS = f"{string.ascii_letters}{string.digits}_-"
_MAX_IDENTIFIER_LENGTH = 64
_MAX_NAME_PART_COUNT = 7
_MAX_OPERATIONAL_LENGTH = 100
_MAX_SHORT_NUMBER_LENGTH = 6
_BEFORE_OTHER_NUMBER = re.compile(r"(?:[0-9A-Za-z][-_.:/]|[0-9],|[$€£¥#] ?)\Z")
_AFTER_OTHER_NUMBER = re.compile(r"[-.,:/][0-9]|[-_][A-Za-z]| ?(?:[%$€£円元원]|EUR|USD|GBP)")


class Rank(IntEnum):
    """How reliable the detection of a value is."""

    GUESSED = 0  # By its shape. An order id or product name with the same spelling overrules it.
    ANNOUNCED = 1
    FIELD = 2
    TERM = 3


def split_value(value: str, label: str) -> list[str]:
    """Return the parts and alternative spellings of `value` that identify it too."""
    if label == "name":
        words = [
            word for word in _NAME_SEPARATOR.split(value) if len(word) > 1 and word.lower() not in PARTICLES
        ]
        words = words if len(words) <= _MAX_NAME_PART_COUNT else []
        parts = [word for word in words if not is_reserved_word(word)]
        if not value.isascii():
            parts += [*split_caseless_name(value), *(part.translate(_UMLAUTS) for part in parts)]
    elif label == "address":
        parts = list(split_address(value))
    elif label == "link":
        parts = [value[span.start : span.end] for span in find_link_tokens(ScannedText(value))]
    elif label in ("account", "id", "passport", "code") and any(map(str.isdigit, value)):
        squeezed = re.sub(r"[\W_]", "", value)
        size = 3 if len(squeezed) == 6 else 4
        grouped = " ".join(squeezed[index : index + size] for index in range(0, len(squeezed), size))
        parts = [squeezed, grouped] if len(squeezed) >= 6 else [squeezed]
    else:
        parts = []
    return [part for part in dict.fromkeys(parts) if part != value]


class LearnedValues:
    def __init__(self, terms: Iterable[str], overrides: Overrides) -> None:
        self._values, self._numbers, self._dates = KnownValues(), KnownNumbers(), KnownDates()
        self._ranks: dict[str, int] = {}
        self._code_names = set(_PROTOCOL_WORDS.split())
        self._operational: set[str] = set()
        self._spared: set[str] = set()
        self._guessed: set[str] = set()
        self.has_escape_characters = False  # Whether a value could be mistaken for escaped text.
        self._overruled_count = 0
        self._removed = set(map(compact, overrides.remove))
        self._kept = {
            compact(part)
            for value in overrides.keep
            for label in (("address", "account") if any(map(str.isdigit, value)) else ("name",))
            for part in (value, *split_value(value, label))
        }
        self._kept_dates, self._kept_numbers = KnownDates(), KnownNumbers()
        for value in overrides.keep:
            self._kept_dates.add(value)
            self._kept_numbers.add(value, "phone")
        for term in filter(None, map(str.strip, (*terms, *overrides.remove))):
            self._values.add(KnownValue(term, "term", "", Rank.TERM))
            self.has_escape_characters |= Layer(term).text != term

    def __bool__(self) -> bool:
        return bool(self._values or self._numbers or self._dates)

    def get_revision(self) -> tuple[int, ...]:
        """Changes whenever something is learned that can change an earlier result."""
        counts = len(self._values), len(self._numbers), len(self._dates), self._overruled_count
        return *counts, len(self._values) and len(self._code_names)

    def spare_code_names(self, names: Iterable[str]) -> None:
        self._code_names.update(name.casefold() for name in names)

    def is_code_name(self, value: str) -> bool:
        return value.casefold() in self._code_names

    def spare_operational(self, value: str) -> None:
        """Record an order id or product name, with each word and word pair of a name."""
        if len(value) > _MAX_OPERATIONAL_LENGTH or value in self._spared:
            return
        self._spared.add(value)
        words = fold_words(value).split()
        keys = {"".join(words)}
        if " " in value and not value.islower():
            keys.update(filter(str.isalpha, words), map("".join, pairwise(words)))
        self._overruled_count += len((keys & self._guessed) - self._operational)
        self._operational |= keys

    def is_overruled(self, value: str) -> bool:
        """Whether `value` was only guessed to be private, and is an operational value."""
        is_guessed = self._ranks.get(value, Rank.GUESSED) == Rank.GUESSED
        return is_guessed and bool(value) and compact(value) in self._operational

    def is_kept(self, value: str, label: str) -> bool:
        if not self._kept or label == "secret" or (key := compact(value)) in self._removed:
            return False
        return (
            key in self._kept
            or (label == "name" and self._kept.issuperset(fold_words(value).split()))
            or (label == "birthdate" and value in self._kept_dates)
            or (label in _NUMBER_LABELS and any(self._kept_numbers.find(value)))
        )

    def learn(self, value: str, label: str, rank: Rank) -> None:
        if self._ranks.get(value, -1) >= rank:
            return
        self._ranks[value] = rank
        source = compact(value)
        if rank is Rank.GUESSED:
            self._guessed.add(source)
        if label == "email" or (
            label == "secret" and (len(value) < 5 or (value.isalpha() and look_up_word(value).is_common))
        ):
            return  # An e-mail address is found by its shape, and "test" is a password only in its field.
        if (label in _NUMBER_LABELS and rank is not Rank.GUESSED) or label == "phone":
            self._numbers.add(value, label, is_certain=rank is not Rank.GUESSED)
        if label == "birthdate":
            self._dates.add(value)
        self.has_escape_characters |= Layer(value).text != value
        self._add(value, label, source, rank)
        for part in split_value(value, label):
            if (
                label == "name"
                and rank is Rank.GUESSED
                and (word := look_up_word(part)).is_common
                and not word.is_name
            ):
                continue
            # A part ranks below a field that holds exactly that part.
            self._add(part, label, source, min(rank, Rank.ANNOUNCED))

    def _add(self, value: str, label: str, source: str, rank: Rank) -> None:
        if re.fullmatch(r"-?[0-9.]+", value):  # Not every 42.
            is_searchable = len(digits_of(value)) >= (4 if label in ("code", "secret") else 5)
        else:
            is_searchable = len(value) >= (2 if label == "name" or not value.isascii() else 3)
        if is_searchable and not self.is_code_name(value):
            is_word = value.isalpha() and value.lower() != value.upper() and label != "field"
            is_ordinary = is_word and (
                len(value) < 3
                or (word := look_up_word(value)).is_common
                or (word.is_in_dictionary and not word.is_name)
            )
            self._values.add(KnownValue(value, label, source, rank, is_ordinary))

    def may_occur_in(self, identifier: str) -> bool:
        """A quick test of a short ASCII `identifier`, which can hold no date or long number."""
        return self._values.may_occur_in(fold_words(identifier).split())

    def may_hold_number(self, text: str) -> bool:
        """A quick test of a JSON number, so that most of them need no search."""
        return self._values.may_occur_in([text.lstrip("-").partition(".")[0]]) or any(
            self._numbers.find(text)
        )

    def find(
        self, scanned: ScannedText, is_covered: Callable[[int, int], bool] | None
    ) -> list[tuple[Span, int]]:
        """Return each occurrence of a learned value, with its rank, outside the ranges that `is_covered`."""
        text = scanned.text
        matches = [
            (start, end, entry)
            for start, end, entry in self._values.find(scanned)
            if not (is_covered and is_covered(start, end))
            and (entry.rank is Rank.TERM or self._is_occurrence(scanned, start, end, entry))
        ]
        if not matches and not self._numbers and not self._dates:
            return []
        names = [(start, end) for start, end, entry in matches if entry.label == "name"]
        starts, ends = {start for start, _ in names}, {end for _, end in names}
        found = [
            (Span(start, end, entry.label), entry.rank)
            for start, end, entry in matches
            if end + 1 in starts
            or start - 1 in ends
            or not self._needs_adjacent_name(text, start, end, entry)
        ]
        if self._numbers or self._dates:
            found += ((span, Rank.ANNOUNCED) for span in self._find_numbers_and_dates(scanned))
        return [each for each in found if not self.is_kept(text[each[0].start : each[0].end], each[0].label)]

    def _find_numbers_and_dates(self, scanned: ScannedText) -> Iterator[Span]:
        for span in self._numbers.find(scanned.text):
            if span.is_certain or not self.is_overruled(scanned.text[span.start : span.end]):
                yield span
        if self._dates:
            yield from (Span(*bounds, "birthdate") for bounds in self._dates.find(scanned.folded))

    def _is_occurrence(self, scanned: ScannedText, start: int, end: int, entry: KnownValue) -> bool:
        text = scanned.text
        if entry.rank is Rank.GUESSED and entry.source in self._operational:
            return False
        if entry.label in ("name", "field", "address", "code") and self._is_in_code_name(text, start, end):
            return False
        if end - start > _MAX_SHORT_NUMBER_LENGTH or not entry.value.isdigit():
            return True
        # A short code or postcode can equal a part of an id, an amount or a date by chance.
        dates = find_dates(scanned.folded, start - MAX_DATE_LENGTH, end + 8) if end - start == 4 else ()
        return not (
            _BEFORE_OTHER_NUMBER.search(text, max(start - 2, 0), start)
            or _AFTER_OTHER_NUMBER.match(text, end)
            or scanned.follows_operational_cue(start)
            or any(date.start <= start < date.end for date in dates)
        )

    def _needs_adjacent_name(self, text: str, start: int, end: int, entry: KnownValue) -> bool:
        """Whether the match may be an ordinary word or a key, as in "will" and `max_tokens`."""
        if entry.rank is Rank.TERM or not entry.value.isalpha() or not text[start].islower():
            return False
        if entry.is_ordinary_word:
            return entry.label == "name" or text[start:end] != entry.value
        is_identifier = "_" in (text[start - 1 : start], text[end : end + 1]) or text[end : end + 2] in (
            '":',
            "':",
        )
        return (
            is_identifier
            and entry.label == "name"
            and (end - start < 4 or look_up_word(entry.value).is_in_dictionary)
        )

    def _is_in_code_name(self, text: str, start: int, end: int) -> bool:
        """A customer called Mark does not rename `mark_resolved`."""
        before = text[max(start - _MAX_IDENTIFIER_LENGTH, 0) : start]
        after = text[end : end + _MAX_IDENTIFIER_LENGTH]
        start -= len(before) - len(before.rstrip(_IDENTIFIER_CHARACTERS))
        end += len(after) - len(after.lstrip(_IDENTIFIER_CHARACTERS))
        return self.is_code_name(text[start:end])
