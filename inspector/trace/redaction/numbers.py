"""Tells phone and card numbers from the ids, times and amounts around them.

A bare row of digits is a card if it adds up as one, and a phone number only if something says so.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from inspector.trace.redaction.lazy_pattern import compile_lazily
from inspector.trace.redaction.scanning import UNSPACED_CHARACTER, Span

_MARK = r"[ \u00a0\u202f\u2010-\u2013.+-]"  # A web form spells a space as a plus.
_GAP = rf"(?: [/\u2013-] |  |{_MARK})"
_DIGITS = compile_lazily(r"[+(0-9][0-9 \u00a0\u202f\u2010-\u2013()./+_-]{5,}[0-9]")
_APART = r"(?<![A-Za-z0-9])(?<![A-Za-z0-9]-)(?<![0-9]\.)"  # Not the tail of an id or a fraction.
_ENDED = r"(?:(?![A-Za-z0-9]|[.:][0-9]|-[A-Za-z0-9]{4})|(?=(?:x|ext\.? ?)[0-9]))"
_ROOM = 6  # Characters that _ENDED looks at.

_CARD_GAP = rf"(?:{_GAP}|_)?"
_CARD_GROUPS = (
    rf"[0-9]{{4}}{_CARD_GAP}(?:[0-9]{{6}}{_CARD_GAP}[0-9]{{4,5}}"
    rf"|(?:[0-9]{{4}}{_CARD_GAP}){{2}}(?:[0-9]{{4}}(?P<extra>{_CARD_GAP}[0-9]{{3}})?|[0-9]{{1,3}})){_ENDED}"
)
_CARD = compile_lazily(rf"(?:{_APART}|(?<=[Vv]isa)|(?<=[Cc]ard))(?=[2-6]){_CARD_GROUPS}")
# Each network's first digits and lengths: Visa, Mastercard and Mir, American Express, Diners, JCB, the rest.
_ISSUED = compile_lazily(
    r"4(?:.{12}|.{15}|.{18})|(?:5.|2[2-7]).{14}|3[47].{13}|3[0689].{12}|35.{14}|6(?:.{15}|.{18})"
)

_PHONE_SHAPES = (
    r"(?:\(\+[1-9][0-9]{0,2}\)|\+ (?=[0-9]{1,3} [0-9(])[1-9]|\+[1-9])"
    rf"(?:(?:{_GAP}|/)?\(?[0-9]\)?){{7,14}}",
    rf"(?:00|011{_GAP})[1-9][0-9]{{0,2}}{_GAP}(?:\(0\) ?)?[0-9](?:{_GAP}?[0-9]){{7,11}}",  # From abroad.
    rf"(?:[18]{_GAP}?)?\([0-9]{{2,3}}\){_GAP}?[0-9]{{3,5}}(?:{_GAP}?[0-9]{{4}}|(?:{_GAP}[0-9]{{2}}){{2}})",
    rf"(?:1{_GAP})?(?:[2-9][0-9]{{2}}(?:{_GAP}|/)|1[0-9]{{2}}-)[0-9]{{3}}{_GAP}[0-9]{{4}}",  # North America.
    r"1[3-9][0-9]-[0-9]{4}-[0-9]{4}",  # Mobiles in China.
    r"07[0-9]{9}|0[89]0[0-9]{8}|010[0-9]{8}|01[567][0-9]{8,9}|06[0-9]{8}",  # Mobiles with a trunk prefix.
    rf"(?:\(0[0-9]{{1,4}}\){_GAP}?|0[1-9][0-9]{{0,3}}(?:{_GAP}|/))[0-9](?:{_GAP}?[0-9]){{5,8}}",  # National.
)
_PHONE = compile_lazily(rf"{_APART}(?:{'|'.join(_PHONE_SHAPES)}){_ENDED}")
_FEWEST_UNANNOUNCED = 9
_DATE_OR_FRACTION = compile_lazily(
    r"[0-9]{1,2}([ ./-])[0-9]{1,2}\1(?:19|20)[0-9]{2}\b|(?:19|20)[0-9]{2}-[01][0-9]-[0-3][0-9]"
    r"|\+?[0-9]{1,12}\.[0-9]*\Z"
)

PHONE_NUMBER = compile_lazily(rf"{_APART}\+?\(?[0-9](?:\)?(?:{_GAP}|/)?\(?[0-9]){{6,14}}{_ENDED}")
CARD_NUMBER = compile_lazily(_CARD_GROUPS)
# Spaced groups without a trunk prefix, as in Spain, Italy, Portugal, Poland, India and China.
_GROUPED = compile_lazily(r"[1-9][0-9]{1,4}(?: [0-9]{2,8}){1,3}|[0-9]{2} 9[0-9]{4}-[0-9]{4}|1[3-9][0-9]{9}")
_GROUPED_REGIONS = ("ES", "IT", "PT", "PL", "IN", "CN", "BR")
_IN_IDENTIFIER = compile_lazily(r"[A-Za-z][_-]?[0-9]\Z")
_CURRENCY = compile_lazily(r" ?(?:[$€£¥₽円元원]|kr|zł|EUR|USD|руб|,[0-9])")


def digits_of(text: str) -> str:
    return re.sub(r"[^0-9]", "", text)


def is_date_or_fraction(text: str) -> bool:
    return bool(_DATE_OR_FRACTION.match(text))


def find_numbers(text: str) -> Iterator[Span]:
    """Yield the phone and card numbers that their format identifies. They may overlap."""
    for digits in _DIGITS.finditer(text):
        if len(digits[0]) < _FEWEST_UNANNOUNCED or _DATE_OR_FRACTION.fullmatch(digits[0]):
            continue
        start, end = digits.start(), digits.end() + _ROOM
        for card_start, card_end in _cards(text, start, end):
            yield Span(card_start, card_end, "card", False)
        for found in _PHONE.finditer(text, start, end):
            if len(digits_of(found[0])) >= _FEWEST_UNANNOUNCED and not _DATE_OR_FRACTION.match(found[0]):
                yield Span(*found.span(), "phone", "+" in found[0][:2])
        if _GROUPED.fullmatch(digits[0]) and _is_mobile_number(text, start, digits.end()):
            yield Span(*digits.span(), "phone", False)


def _is_mobile_number(text: str, start: int, end: int) -> bool:
    if not PHONE_NUMBER.match(text, start) or _CURRENCY.match(text, end) or text[start:end].endswith("000"):
        return False
    if text[start:end].isdigit() and not UNSPACED_CHARACTER.search(text, max(start - 8, 0), end + 8):
        return False  # Bare digits are a mobile number only in Chinese text.
    import phonenumbers

    national_number = int(digits_of(text[start:end]))
    return any(
        phonenumbers.number_type(
            phonenumbers.PhoneNumber(phonenumbers.country_code_for_region(region), national_number)
        )
        == phonenumbers.PhoneNumberType.MOBILE
        for region in _GROUPED_REGIONS
    )


def get_national_digits(phone: str) -> str:
    """Return the digits that the national and international spellings of `phone` share."""
    if phone.startswith("+"):
        import phonenumbers

        with suppress(phonenumbers.NumberParseException):
            return str(phonenumbers.parse(phone).national_number)
    return digits_of(phone).lstrip("0")


class KnownNumbers:
    """Finds the numbers that were added, whatever their grouping, and phones with any prefix."""

    _SUFFIX_LENGTH = 7
    _MAX_PREFIX_LENGTH = 6

    def __init__(self) -> None:
        self._by_suffix: dict[str, dict[str, Span]] = {}
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, value: str, label: str, *, is_certain: bool = True) -> None:
        digits = get_national_digits(value) if label == "phone" else digits_of(value)
        if len(digits) >= self._SUFFIX_LENGTH:
            entries = self._by_suffix.setdefault(digits[-self._SUFFIX_LENGTH :], {})
            if digits not in entries or (is_certain and not entries[digits].is_certain):
                entries[digits] = Span(0, 0, label, is_certain)
                self._count += 1

    def find(self, text: str) -> Iterator[Span]:
        for run in _DIGITS.finditer(text) if self._count else ():
            digits = digits_of(run[0])
            entries = self._by_suffix.get(digits[-self._SUFFIX_LENGTH :])
            if not entries or _IN_IDENTIFIER.search(text, max(run.start() - 2, 0), run.start() + 1):
                continue
            significant = digits.lstrip("0")
            start = run.start() + 1 if run[0][0] == "(" and ")" not in run[0] else run.start()
            for known, span in islice(entries.items(), 100):
                shorter, longer = sorted((known, significant), key=len)
                is_same_phone = (
                    longer.endswith(shorter) and len(longer) - len(shorter) <= self._MAX_PREFIX_LENGTH
                )
                if known == digits or (span.label == "phone" and is_same_phone):
                    yield span._replace(start=start, end=run.end())
                    break


def _cards(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while found := _CARD.search(text, start, end):
        start = found.start() + 1
        # Three more digits, set apart, are part of a long number or else its security code.
        extra = found["extra"] or ""
        for number in (found[0], found[0].removesuffix(extra if len(extra) > 3 else "")):
            if _is_card(digits_of(number)):
                start = found.start() + len(number)
                yield found.start(), start
                break


def _is_card(digits: str) -> bool:
    if not _ISSUED.fullmatch(digits):
        return False
    from stdnum import ean, luhn

    return bool(luhn.is_valid(digits)) and not (len(digits) == 13 and ean.is_valid(digits))
