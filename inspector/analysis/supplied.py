"""The ids and amounts that a run was given, and those that it came up with by itself."""

import math
import re
from collections import deque
from functools import lru_cache
from itertools import filterfalse

from inspector.analysis.arguments import edits_files, leaves
from inspector.trace.exact_json import Json, as_text, dumps

_KEPT = b"-_.,@#"
_SPLITTER = bytes(
    ord(chr(byte).lower()) if byte < 128 and (chr(byte).isalnum() or byte in _KEPT) else ord(" ")
    for byte in range(256)
)
_ESCAPE = re.compile(rb"\\(?:[nrt]|u[0-9a-f]{4})|%[2-4][0-9A-F]")
_PIECE = re.compile(rb"[a-z]+|\d+")
_APART = bytes.maketrans(_KEPT, b" " * len(_KEPT))
_NUMBER = r"\d{1,3}(?:[,.]\d{3}){1,4}(?:[.,]\d\d?)?(?!\d)|\d{1,15}(?:[.,]\d{1,6})?"
_NUMBER_TOKEN = re.compile(rf"-?(?:usd|eur|gbp)?({_NUMBER})(?:usd|eur|gbp)?".encode())
_CURRENCY = r"(?:[$€£¥]|USD|EUR|GBP)"
_STATED_AMOUNT = re.compile(
    rf"{_CURRENCY} ?({_NUMBER})(?![.,]?\d| ?(?:[kKMB]|bn|[mb]illion|trillion|thousand)\b)"
    rf"|(?<![\w.,$])({_NUMBER}) ?(?:€|(?:USD|EUR|GBP|dollars|euros)\b)"
)
_WORD = re.compile(r"(?<![\w/=@.#-])#?[A-Za-z0-9][\w@.+-]{2,80}", re.ASCII)
_ID_SHAPE = re.compile(
    r"""[A-Z]{1,8}[-_](?:[A-Z0-9]+[-_])*[A-Z]*\d{2,}  # O-77, INV-2024-0012
      | (?=[A-Z\d]*\d)(?=\d*[A-Z])[A-Z\d]{6,}         # HAT136, 4WQ150
      | \#[A-Z]?\d{4,}
      | [a-z]+(?:_[a-z]+)*_(?=(?:[A-Za-z]*\d){4})[A-Za-z\d]+  # credit_card_4421486
      | \d{7,}
      | [\w.+-]+@[\w-]+(?:\.[\w-]+)+
    """,
    re.VERBOSE,
)
_STANDARD = re.compile(r"(?:ISO|IEC|IEEE|RFC|UTF|SHA|AES|RSA|COVID|CVE|PEP|HTTP|GPT|BASE|FY|CC|MD)[-_]?\d")
_MONEY_WORDS = ("USD", "EUR", "GBP", "dollars", "euros", " €")
_DIGIT_OR_AT = re.compile(r"[0-9@]")
_ASIDE_SIGNS = ("```", "://", "e.g.", "example", "such as", "like", "format")
_ASIDE = re.compile(
    r"```.*?```|https?://\S+|(?:e\.g\.|for example|such as|(?:looks?|something) like|format)[^\n]{0,40}",
    re.DOTALL,
)
_ID_FIELD = re.compile(r"(?:^|_|(?<=[a-z])(?=[A-Z]))(?i:ids?|number|sku|iban|email|to|recipient)$")
_AMOUNT_FIELD = re.compile(r"amount|price|cost|fee|refund|^total$|cents", re.IGNORECASE)
_OWN_FIELD = re.compile(r"idempoten|nonce|uuid|request_?id|reference|trace|call_?id", re.IGNORECASE)
_ONE_VALUE = re.compile(r"[\w#@.+-]{2,80}", re.ASCII)
_RECENT_AMOUNTS = 150
_MANY_AMOUNTS = 30
_MOST_TERMS = 12
_MOST_UNITS = 9
_MOST_TOKENS = 50_000  # They are remembered only to spare a second look.


class Supplied:
    """Grows as a run is read, so a value counts as supplied only from the point where it came in.

    An amount also counts when simple arithmetic gives it: a total, a difference, a multiple or a percentage.
    """

    def __init__(self) -> None:
        self._unread: list[Json] = []
        self._tokens: set[bytes] = set()
        self._ids: set[bytes] = set()
        self._cents: set[int] = set()
        self._recent: deque[int] = deque(maxlen=_RECENT_AMOUNTS)

    def add(self, value: Json) -> None:
        if value is not None:
            self._unread.append(value)
            if len(self._unread) > 500:
                self._catch_up()

    def dismantle(self) -> None:
        while self._ids:
            self._ids.pop()

    def could_be_arithmetic(self, values: list[str]) -> bool:
        """With many numbers to hand, an amount may be a longer sum than is tried here."""
        return len(self._cents) > _MANY_AMOUNTS and all(map(_STATED_AMOUNT.fullmatch, values))

    def missing_from_text(self, text: str) -> list[str]:
        if not _DIGIT_OR_AT.search(text):
            return []
        if any(sign in text for sign in _ASIDE_SIGNS):
            text = _ASIDE.sub(" ", text)
        unusual = " ".join(filterfalse(str.isalpha, text.split()))  # Patterns are slow over prose.
        words = (word.rstrip(".-_") for word in _WORD.findall(unusual))
        ids = [word for word in words if _ID_SHAPE.fullmatch(word) and not _STANDARD.match(word)]
        stated = _STATED_AMOUNT.finditer(text if any(word in text for word in _MONEY_WORDS) else unusual)
        amounts = [(match[0], _cents(match[1] or match[2])) for match in stated]
        return self._missing(ids, amounts)

    def missing_from_arguments(self, arguments: Json) -> list[str]:
        if edits_files(arguments):
            return []  # Writing code or a document means making things up.
        ids: list[str] = []
        amounts: list[tuple[str, int]] = []
        in_texts: list[str] = []
        for field, value in leaves(arguments):
            text = as_text(value)
            role = _role_of(field)
            if role is _OWN_FIELD or isinstance(value, bool) or value is None:
                continue
            if role is _ID_FIELD and _ONE_VALUE.fullmatch(text):
                if not text.isalpha() or text.isupper():
                    ids.append(text)
            elif role is _AMOUNT_FIELD and (number := _NUMBER_TOKEN.fullmatch(text.encode(errors="replace"))):
                amounts.append(
                    (text, _cents(number[1].decode()) if isinstance(value, str) else _exact(value))
                )
            elif isinstance(value, str):
                in_texts += self.missing_from_text(value)
        return list(dict.fromkeys(self._missing(ids, amounts) + in_texts))

    def _missing(self, ids: list[str], amounts: list[tuple[str, int]]) -> list[str]:
        if amounts or not all(map(self._has_id, ids)):
            self._catch_up()
        missing = [text for text in ids if not self._has_id(text)]
        stated: deque[int] = deque(maxlen=_MOST_TERMS)
        doubtful = []
        for text, cents in amounts:
            if self._accept(cents, stated):
                stated.append(cents)
            else:
                doubtful.append((text, cents))
        # A total is often stated before its parts.
        missing += [text for text, cents in doubtful if not self._accept(cents, stated)]
        return list(dict.fromkeys(missing))

    def _has_id(self, text: str) -> bool:
        plain = text.lower().encode()
        if plain.translate(None, _KEPT) in self._ids:
            return True
        # "Order 12345" supplies ORD-12345, and "ticket T-7" supplies 7.
        numbers = [piece for piece in _PIECE.findall(plain) if piece.isdigit()]
        return len(numbers) == 1 and len(numbers[0]) >= 4 and numbers[0] in self._ids and b"@" not in plain

    def _accept(self, cents: int, stated: deque[int]) -> bool:
        known = self._cents
        if not cents or cents in known:
            return True
        derived = (
            cents * 100 in known  # Given in cents.
            or (cents % 100 == 0 and cents // 100 in known)
            or (cents % 100 == 0 and any(abs(cents - other) < 100 for other in self._recent))
            or any(_follows(cents, other, known) for other in self._recent)
            or any(cents == other * units for other in stated for units in range(2, _MOST_UNITS + 1))
            or cents in _sums(stated)
        )
        if derived:
            self._note_amount(cents)
        return derived

    def _note_amount(self, cents: int) -> None:
        if cents and cents not in self._cents:
            self._cents.add(cents)
            self._recent.append(cents)

    def _catch_up(self) -> None:
        """Only words that are new to the run are looked at one by one."""
        data = b" ".join(
            value.encode(errors="replace") if isinstance(value, str) else dumps(value)
            for value in self._unread
        )
        self._unread.clear()
        if len(self._tokens) > _MOST_TOKENS:
            self._tokens.clear()
        words = (
            (_ESCAPE.sub(b" ", data) if b"\\" in data or b"%" in data else data).translate(_SPLITTER).split()
        )
        for word in filterfalse(self._tokens.__contains__, words):
            self._tokens.add(word)
            word = word.strip(b".,")
            for part in (word, *word.split(b",")) if b"," in word else (word,):
                self._ids.add(part.translate(None, _KEPT))
                if part.isalpha():
                    continue
                self._ids.update(part.translate(_APART).split(b" "), _PIECE.findall(part))
                if b"." in part:
                    self._ids.update(piece.translate(None, _KEPT) for piece in part.split(b"."))
                if number := _NUMBER_TOKEN.fullmatch(part):
                    self._note_amount(_cents(number[1].decode()))
                    if number[1].count(b".") == 1 and b"," not in part:  # 1.250 may be a little over one.
                        self._note_amount(_exact(float(number[1])))


def identity_of(value: str) -> object:
    """The same for every spelling of one amount or id."""
    amount = _STATED_AMOUNT.fullmatch(value) or _STATED_AMOUNT.fullmatch("$" + value)
    return _cents(amount[1] or amount[2]) if amount else value.lower().lstrip("#")


@lru_cache(maxsize=1024)
def _role_of(field: str) -> re.Pattern[str] | None:
    return next((role for role in (_OWN_FIELD, _ID_FIELD, _AMOUNT_FIELD) if role.search(field)), None)


def _follows(cents: int, other: int, known: set[int]) -> bool:
    """From `other` and one more known number."""
    if abs(cents - other) in known or cents + other in known:
        return True
    if other % 100:
        return False
    whole = other // 100
    if 1 < whole <= _MOST_UNITS and (
        cents * whole in known or (not cents % whole and cents // whole in known)
    ):
        return True
    return 0 < whole < 100 and not whole % 5 and round(cents * 100 / whole) in known


def _sums(terms: deque[int]) -> set[int]:
    sums = {0}
    for term in terms:
        sums |= {total + term for total in sums}
    return sums


@lru_cache(maxsize=4096)
def _cents(number: str) -> int:
    """1,234.50 and 1.234,50 are the same: the last mark is the decimal one unless three digits follow it."""
    *groups, last = re.split(r"[.,]", number)
    if not groups or (len(last) == 3 and groups != ["0"] and len(groups[0]) <= 3):
        return int("".join(groups) + last) * 100
    return _exact(float(f"{''.join(groups)}.{last}"))


def _exact(number: float) -> int:
    return round(abs(number) * 100) if math.isfinite(number) else 0
