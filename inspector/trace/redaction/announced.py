"""Detects numbers and dates that only a nearby phrase identifies, as in "my PIN is 4821"."""

import datetime
import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.trace.redaction.addresses import POSTCODE
from inspector.trace.redaction.dates import MAX_DATE_LENGTH, find_dates
from inspector.trace.redaction.identifiers import is_ip_address
from inspector.trace.redaction.lazy_pattern import compile_lazily
from inspector.trace.redaction.numbers import CARD_NUMBER, PHONE_NUMBER, digits_of, is_date_or_fraction
from inspector.trace.redaction.scanning import Cue, ScannedText, Span
from inspector.trace.redaction.vocabulary import COPULA

_START = r"(?<![0-9A-Za-z$€£¥_/])(?<![0-9A-Za-z][-.:])"
_END = r"(?![0-9A-Za-z_%@]|[-.,:/][0-9]|-[A-Za-z])"
_DOCUMENT_NUMBER = compile_lazily(
    rf"{_START}(?:[A-Z]{{1,4}}[ -])?(?=[A-Za-z]{{0,6}}[0-9])[0-9A-Za-z]{{1,20}}+"
    r"(?:[./-][0-9A-Z]{1,20}+|(?<![a-z]) (?=[A-Z]{0,4}[0-9])[0-9A-Z]{1,12}+(?![a-z])){0,8}"
    r"(?:(?<= [0-9]{2}) [A-D]\b|\([0-9A]\))?"
)
_ACCOUNT_NUMBER = compile_lazily(
    rf"{_START}(?:[A-Z]{{2}}[0-9]{{2}}(?: ?[0-9A-Z]{{4}}){{2,7}}(?: ?[0-9A-Z]{{1,3}})?|[0-9]{{1,26}}+"
    rf"(?:[ .-][0-9]{{1,12}}+){{0,7}}){_END}"
)
_CODE = compile_lazily(
    rf"{_START}(?:[0-9]{{3,4}}[ -][0-9]{{3,4}}|[0-9]{{2}} [0-9]{{2}} [0-9]{{2}}"
    rf"|[0-9](?:[ -][0-9]){{3,7}}|(?:G-)?[0-9]{{4,8}}"
    rf"|(?=[A-Z-]{{0,8}}[0-9])(?=[0-9-]{{0,8}}[A-Z])(?:[0-9A-Z]{{5,10}}|[0-9A-Z]{{4,5}}"
    rf"(?:-[0-9A-Z]{{4,5}}){{1,3}})"
    rf"|(?=[a-z-]{{0,8}}[0-9])[0-9a-z]{{4,5}}(?:-[0-9a-z]{{4,5}}){{1,3}}){_END}"
)
_NUMERIC_CODE = compile_lazily(
    rf"{_START}(?:[0-9]{{3}}[ -][0-9]{{3}}|[0-9]{{2}} [0-9]{{2}} [0-9]{{2}}|[0-9]{{6,8}}){_END}"
)
_BIRTH_YEAR = compile_lazily(rf"{_START}(?:19[0-9]{{2}}|20[01][0-9]|[0-9]{{2}}[01][0-9][0-3][0-9]){_END}")
_UNIT_AFTER = compile_lazily(
    r" ?(?:[$€£¥円元원年]|(?:eur|usd|gbp|dollars?|euros?|times|seconds|minutes|days|points|items|tokens|ms"
    r"|bytes)\b)"
)
_SENTENCE_END = compile_lazily(
    r"(?<=[^\W\d]{4}|..[0-9]{2})\.\s|[!?。\0{}]|\n\s*\n|[^:\s*] *\n|\", ?\"|\":|', '"
)
_DIRECT_GAP = compile_lazily(
    rf"(?:[\W_]|(?:{COPULA}|number|no|nr|numero|nummer|at|on|al|au|unter|op|番号|号码?|번호)(?![a-z]))*+"
)
_BEFORE_CUE = compile_lazily(rf"(?<=[0-9A-Za-z])[ *]*(?:(?:{COPULA}|as) (?:\w+ ){{1,3}}|\((?:my )?)\Z")
_ADULT_AGE = 18
_OLD_YEAR = compile_lazily(r"(?:19[2-9][0-9]|20[01][0-9])(?![0-9])")
OTHER_EVENT = compile_lazily(
    r"since|seit|desde|depuis|\bdal\b|sinds|open|creat|join|issu|start|bought|purchas|buil|found|releas"
    r"|publish|marri|sign|regist|hire|order|effective"
)
_MAX_BIRTH_DATE_DISTANCE = 50


class _Format(NamedTuple):
    label: str
    pattern: re.Pattern[str]
    digit_counts: range
    max_distance: int  # Characters from the phrase to the value. 0 allows only linking words.
    is_certain: bool = True


FORMATS = {
    "phone": _Format("phone", PHONE_NUMBER, range(7, 16), 40),
    "call": _Format("phone", PHONE_NUMBER, range(7, 16), 30),
    "card": _Format("card", CARD_NUMBER, range(13, 20), 30),
    "any_card": _Format("card", CARD_NUMBER, range(13, 20), 0),
    "card_code": _Format("card", compile_lazily(rf"{_START}[0-9]{{3,4}}{_END}"), range(3, 5), 24),
    "account": _Format("account", _ACCOUNT_NUMBER, range(4, 33), 45),
    "any_account": _Format("account", _ACCOUNT_NUMBER, range(7, 33), 0, False),
    "id": _Format("id", _DOCUMENT_NUMBER, range(4, 21), 45),
    "any_id": _Format("id", _DOCUMENT_NUMBER, range(4, 21), 0, False),
    "passport": _Format("passport", _DOCUMENT_NUMBER, range(3, 13), 50),
    "ip": _Format(
        "ip",
        compile_lazily(r"(?<![\w.:])[0-9a-fA-F]{1,4}(?:[.:]{1,2}[0-9a-fA-F]{1,4}){2,7}?(?![\w]|\.\w)"),
        range(2, 33),
        30,
    ),
    "code": _Format("code", _CODE, range(1, 17), 60),
    "any_code": _Format("code", _NUMERIC_CODE, range(6, 9), 45, False),
    "postcode": _Format("address", POSTCODE, range(2, 10), 25),
}
# Field names use these words for anything, so they count only in a sentence.
_GENERIC_KINDS = frozenset({"any_id", "any_code", "any_account"})
_COMPETING_KINDS = ("phone", "card", "account", "id", "passport", "code", "postcode", "birthdate")


def find_values_near_cue(scanned: ScannedText, cue: Cue) -> Iterator[Span]:
    shape, value_format = scanned.shape, FORMATS[cue.kind]
    if "9" not in shape[max(cue.start - 24, 0) : cue.end + 80]:
        return
    if (scanned.text[cue.end : cue.end + 1] in ("_", '"', "'") and cue.kind != "code") or _is_generic_use(
        scanned, cue
    ):
        return
    if value_format.max_distance and scanned.text[cue.end : cue.end + 1] not in ("_", '"', "'"):
        limit = _find_sentence_end(scanned, cue.end, value_format.max_distance)
    else:
        gap = _DIRECT_GAP.match(scanned.folded, cue.end, cue.end + 24)
        limit = gap.end() if gap and not _SENTENCE_END.search(gap[0]) else cue.end
    previous_end = 0
    for span in find_values(scanned, cue.kind, cue.end, limit + 1):
        if previous_end and not re.fullmatch(
            r"[ ,/]+|,? (?:and|or|y|o|e|et|ou|und|oder|of) ", scanned.text[previous_end : span.start]
        ):
            return
        competing = scanned.get_cues_between(cue.end, span.start + 4, *_COMPETING_KINDS)
        if competing and competing[-1].kind != cue.kind:
            return
        previous_end = span.end
        is_adjacent = _DIRECT_GAP.fullmatch(scanned.folded, cue.end, span.start)
        yield span._replace(is_certain=value_format.is_certain and bool(is_adjacent))
    if not previous_end and (before := _BEFORE_CUE.search(scanned.folded, max(cue.start - 30, 0), cue.start)):
        candidates = find_values(scanned, cue.kind, max(before.start() - 34, 0), before.start())
        yield from (span for span in candidates if span.end == before.start())


def _is_generic_use(scanned: ScannedText, cue: Cue) -> bool:
    if cue.kind not in _GENERIC_KINDS:
        return False
    phrase = scanned.text[cue.start : cue.end]
    if scanned.follows_operational_cue(cue.start) or scanned.text[cue.start - 1 : cue.start] in (
        "_",
        ".",
        '"',
    ):
        return True
    if cue.kind != "any_id":
        return False
    is_owned = scanned.words[max(cue.start - 3, 0) : cue.start] == "my "
    return (
        not is_owned and not phrase.lower().startswith("licen") and (not phrase.isupper() or phrase == "ID")
    )


def _find_sentence_end(scanned: ScannedText, start: int, max_distance: int) -> int:
    stop = _SENTENCE_END.search(scanned.text, start, start + max_distance)
    return stop.start() if stop else start + max_distance


def find_values(scanned: ScannedText, kind: str, start: int, end: int) -> Iterator[Span]:
    """Yield the values in the format of `kind` that start in the range."""
    value_format = FORMATS[kind]
    for match in value_format.pattern.finditer(scanned.text, start, end + 50):
        if match.start() >= end:
            return
        value = match[0]
        if kind == "ip":
            is_value = is_ip_address(value)
        else:
            is_value = (
                len(digits_of(value)) in value_format.digit_counts
                and (kind == "account" or not is_date_or_fraction(value) or len(digits_of(value)) > 9)
                and not _UNIT_AFTER.match(scanned.folded, match.end())
                and not _is_year(scanned, match)
            )
        if (
            is_value
            and not scanned.follows_operational_cue(match.start())
            and (
                value_format.pattern is not _DOCUMENT_NUMBER
                or len(value) >= 6
                or (kind == "id" and value.isdigit())
            )
        ):
            yield Span(*match.span(), value_format.label, False)


def _is_year(scanned: ScannedText, match: re.Match[str]) -> bool:
    if not re.fullmatch(r"(?:19|20)[0-9]{2}(?:-[01][0-9]-[0-3][0-9].*)?", match[0]):
        return False
    before = scanned.words[max(match.start() - 8, 0) : match.start()].split()[-1:]
    dates = find_dates(scanned.folded, match.start() - MAX_DATE_LENGTH, match.end() + 8)
    return before in (["in"], ["since"], ["until"]) or any(
        date.start <= match.start() < date.end for date in dates
    )


def find_birth_dates_near_cue(scanned: ScannedText, cue: Cue) -> Iterator[Span]:
    if "9" not in scanned.shape[max(cue.start - 24, 0) : cue.end + 80]:
        return
    folded = scanned.folded
    # In Japanese, Korean and Turkish the date comes first.
    for date in find_dates(folded, cue.start - MAX_DATE_LENGTH, cue.end):
        if date.keys and (
            date.end >= cue.start - 1
            or re.fullmatch(
                r" (?:is my (?:date of )?|\((?:date of )?|tarihinde )", folded[date.end : cue.start]
            )
        ):
            yield Span(date.start, date.end, "birthdate")
            return
    limit = _find_sentence_end(scanned, cue.end, _MAX_BIRTH_DATE_DISTANCE)
    for date in find_dates(folded, cue.end, limit + MAX_DATE_LENGTH):
        is_adjacent = _DIRECT_GAP.fullmatch(folded, cue.end, date.start)
        if scanned.is_example(date.start):
            return
        if date.start <= limit and (is_adjacent or is_plausible_birth_year(date.year, date.keys)):
            yield Span(date.start, date.end, "birthdate")
            return
    gap = _DIRECT_GAP.match(folded, cue.end, cue.end + 24)
    if gap and (year := _BIRTH_YEAR.match(folded, gap.end())):
        yield Span(*year.span(), "birthdate")


def find_old_dates(scanned: ScannedText) -> Iterator[Span]:
    """Yield the complete dates that are old enough for an adult's birth and have no other explanation."""
    folded, latest_year = scanned.folded, datetime.date.today().year - _ADULT_AGE
    for year in _OLD_YEAR.finditer(folded):
        if int(year[0]) > latest_year:
            continue
        for date in find_dates(folded, year.start() - MAX_DATE_LENGTH, year.end() + 8):
            is_explained = OTHER_EVENT.search(folded, max(date.start - 40, 0), date.start)
            if (
                date.keys
                and date.start <= year.start() < date.end
                and not is_explained
                and not scanned.is_example(date.start)
            ):
                yield Span(date.start, date.end, "birthdate", False)


def is_plausible_birth_year(year: int, keys: frozenset[tuple[int, int, int]]) -> bool:
    """A date in the last two years, or without a year, is more probably that of an order."""
    recent_year = datetime.date.today().year - 2
    if year:
        return year < recent_year
    return any(not 0 <= key[0] - recent_year % 100 <= 4 for key in keys)
