"""Finds calendar dates in any common spelling, so that a birth date is recognised in all of them."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from inspector.trace.redaction.scanning import fold
from inspector.trace.redaction.vocabulary import MONTH_NAMES

DateKey = tuple[int, int, int]  # Year modulo 100, month, day.

_MONTHS = {fold(name): index + 1 for index, names in enumerate(MONTH_NAMES) for name in names.split()}
_SPELLED_DAYS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth"
).replace(" ", "|")
_DAY = rf"(?:[0-3]?[0-9](?:st|nd|rd|th|er|o|[º°.])?|(?:twenty.|thirty.)?(?:{_SPELLED_DAYS}))"
_YEAR = r"(?:19|20)[0-9]{2}"
_OF = r"(?: (?:de|of|del|di) |[ ./-]?|, )"
MAX_DATE_LENGTH = 40


class DateMatch(NamedTuple):
    start: int
    end: int
    year: int  # 0 if the date has no year of four digits.
    keys: frozenset[DateKey]  # Each reading, since the order of day and month varies.


@cache
def _compile_date_pattern() -> re.Pattern[str]:
    month = rf"(?:{'|'.join(sorted(_MONTHS, key=len, reverse=True))})(?![a-zа-я])"
    year = rf"(?:{_YEAR}|(?<=['./-])[0-9]{{2}}|'[0-9]{{2}})"
    return re.compile(
        r"(?<![0-9a-z])(?:"
        rf"{_YEAR}(?P<a>[./ -]) ?[01]?[0-9](?P=a) ?[0-3]?[0-9]"
        rf"|[0-3]?[0-9](?P<b>[./ -]) ?[0-3]?[0-9](?P=b) ?(?:{_YEAR}|(?<! )[0-9]{{2}})"
        r"|(?:(?:昭和|平成|令和|民国|民國)? ?[0-9元]{1,4} ?[年년] ?)?[01]?[0-9] ?[月월] ?[0-3]?[0-9]"
        r"(?: ?[日일号號])?"
        rf"|{_DAY}{_OF}{month}(?:\.?{_OF}(?:{year}|[0-9]{{2}}(?![:.][0-9])))?"
        rf"|{month}\.? (?:the )?{_DAY}(?![0-9])(?:,? ?(?:of )?{year})?"
        rf"|{month},? (?:of |de )?{_YEAR}"
        rf"|(?P<compact>{_YEAR}[01][0-9][0-3][0-9]|[0-3][0-9][0-3][0-9]{_YEAR})"
        r")(?![0-9])"
    )


def find_dates(folded: str, start: int, end: int) -> Iterator[DateMatch]:
    for match in _compile_date_pattern().finditer(folded, max(start, 0), end):
        text = match[0].removesuffix(".")
        numbers = re.findall(r"[0-9]+", text)
        if match["compact"]:
            numbers = (
                [text[:4], text[4:6], text[6:]]
                if re.match(_YEAR + "[01]", text)
                else [text[:2], text[2:4], text[4:]]
            )
        values = list(map(int, numbers))
        month = next((_MONTHS[word] for word in re.findall(r"[^\W\d]+", text) if word in _MONTHS), 0)
        keys: set[DateKey] = set()
        if month and len(values) == 2:
            keys = {(values[1] % 100, month, values[0])}
        elif len(values) == 3 and (len(numbers[0]) == 4 or not text.isascii()):
            keys = {(values[0] % 100, values[1], values[2])}
        elif len(values) == 3:
            keys = {(values[2] % 100, values[0], values[1]), (values[2] % 100, values[1], values[0])}
        year = next((int(number) for number in numbers if len(number) == 4), 0)
        yield DateMatch(match.start(), match.start() + len(text), year, frozenset(keys))


def parse_date(value: str) -> DateMatch | None:
    return next(find_dates(fold(value[:MAX_DATE_LENGTH]), 0, MAX_DATE_LENGTH), None)


class KnownDates:
    """Finds other spellings of the dates that were added."""

    _YEAR_OR_SHORT_DATE = re.compile(r"[0-9](?:(?<=1)9[0-9]{2}|(?<=2)0[0-9]{2}|[./][0-9]{1,2}[./][0-9]{2}\b)")

    def __init__(self) -> None:
        self._keys: set[DateKey] = set()
        self._years: set[str] = set()

    def __len__(self) -> int:
        return len(self._keys)

    def __contains__(self, value: str) -> bool:
        return (
            bool(self._keys)
            and (date := parse_date(value)) is not None
            and not self._keys.isdisjoint(date.keys)
        )

    def add(self, value: str) -> None:
        if date := parse_date(value):
            self._keys |= date.keys
            self._years.update(f"{key[0]:02}" for key in date.keys)

    def find(self, folded: str) -> Iterator[tuple[int, int]]:
        for year in self._YEAR_OR_SHORT_DATE.finditer(folded) if self._keys else ():
            if year[0][-2:] in self._years:
                for date in find_dates(folded, year.start() - MAX_DATE_LENGTH, year.end() + MAX_DATE_LENGTH):
                    if date.start <= year.start() < date.end and not self._keys.isdisjoint(date.keys):
                        yield date.start, date.end
