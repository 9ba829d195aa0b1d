"""Detects postal addresses by their street types and postcodes, and after words that announce one."""

import re
from collections.abc import Iterator

from inspector.trace.redaction.dates import find_dates
from inspector.trace.redaction.lazy_pattern import compile_lazily
from inspector.trace.redaction.lexicon import detect_language, is_reserved_word, look_up_word
from inspector.trace.redaction.scanning import UNSPACED, UNSPACED_CHARACTER, Cue, ScannedText, Span, fold
from inspector.trace.redaction.vocabulary import COPULA, NON_POSTAL_WORDS

_CAPITAL = "[A-ZÀ-ÖØ-ÞĀ-ſЀ-Я]"
_WORD = rf"[^\W\d_{UNSPACED}]++(?:['’-][^\W\d_]++){{0,4}}+"
_LINK_WORD = "(?:de|del|della|do|da|dos|das|di|du|la|le|les|sur|en|am|an|der|im|aan|den|upon|on)"
_PROPER_NOUN = rf"(?={_CAPITAL}){_WORD}"
_CITY = rf"(?:St\.? |'s-)?{_PROPER_NOUN}(?:(?: {_LINK_WORD}){{0,2}} (?!I\b){_PROPER_NOUN}(?!:)){{0,2}}"
_HOUSE_NUMBER = (
    r"[0-9]{1,5}(?:[A-Za-z]\b| (?:bis|ter)\b)?(?:[-/][0-9A-Za-z]{1,4}\b){0,2}(?![0-9%]|[.,:][0-9])"
)
_NUMBER_PREFIX = r"(?i:n[º°o.]\.?[ :]?|nr\.? ?|n[uú]mero |# ?|д\. ?|дом )?"
_DISTINCT_POSTCODE = (
    r"(?:[A-PR-UWYZ][A-HK-Y]?[0-9][0-9A-Z]? [0-9][ABD-HJLNP-UW-Z]{2}|[A-Z][0-9][A-Z] [0-9][A-Z][0-9])"
)
_POSTCODE = (
    rf"(?:(?i:{_DISTINCT_POSTCODE.replace(' ', ' ?')})|[AC-Y][0-9]{{2}} [0-9A-Z]{{4}}|[0-9]{{4}} ?[A-Z]{{2}}"
    r"|[0-9]{4,5}-[0-9]{3,4}|[0-9]{3}-[0-9]{4}|[0-9]{2}-[0-9]{3}|[0-9]{3} [0-9]{2,3}(?! [0-9])|"
    r"(?:[A-Z]{1,2}-)?[0-9]{4,6})"
    r"(?![0-9A-Za-z]|[-.,:/][0-9]| [0-9]{3})"
)
POSTCODE = compile_lazily(rf"(?<![0-9A-Za-z-]){_POSTCODE}")
_UNIT = (
    r"(?:(?i:apt|apartment|apartamento|apto|ap|appt|appartement|app|suite|ste|unit|flat|floor|fl|room"
    r"|building"
    r"|bldg|block|bloco|piso|planta|puerta|depto|dpto|int|interno|scala|casa|sala|b[aâ]t|b[aâ]timent|wohnung"
    r"|whg"
    r"|bus|lgh|lok|daire|kat|кв|квартира|корп)\b[.:]? ?#?|m\. ?|D:|# ?)(?:[0-9]{1,5}-?[A-Za-z]?"
    r"|[A-Z][0-9]{0,4})\b"
    r"|[0-9]{1,2}(?:\.?[º°ª]|(?:st|nd|rd|th|e|er|ème) (?i:floor|[eé]tage)|\. ?(?:OG|Stock|tv|th|sal))"
    r"(?: ?(?:[A-Z]|(?i:izq|izda|izquierda|dcha|derecha|esq|dto|andar|piso))\b)?"
)
_SEPARATOR = r"(?:\.?,? ?\r?\n[ >]*|\.?, ?| [-–] |\.? |/)"
_TAIL_PART = compile_lazily(
    rf"{_SEPARATOR}(?:(?P<unit>{_UNIT})"
    rf"|(?:(?:in|à|a|en|em|te|CEP|CP|C\.P\.):? )?(?P<postcode>{_POSTCODE})"
    rf"|(?:(?:in|à|en|em|te) )?(?P<city>{_CITY}(?: \([A-Z]{{2}}\))?)(?![:@\w])"
    rf"|(?P<lower>{_WORD}(?: {_WORD}){{0,2}}?(?=,? {_POSTCODE})))"
)
_MAX_TAIL_PARTS = 7
_UNIT_BEFORE = compile_lazily(rf"\b(?:{_UNIT})(?:, ?|\n| )\Z")
_BEFORE_STREET_TYPE = compile_lazily(
    rf"(?<![\w$€£.:/-]){_HOUSE_NUMBER},? (?P<name>(?:(?:{_WORD}|[0-9]{{1,3}}(?:st|nd|rd|th))\.? ){{0,4}})\Z"
)
_DIRECTION = compile_lazily(r" (?:[NS][EW]?|[EW]|North|South|East|West)\b")
_NUMBER_BEFORE = compile_lazily(rf"(?<![\w$€£.:/-]){_HOUSE_NUMBER},? \Z")
_STREET_NAME = rf"(?:[./] ?| )(?P<name>(?:[0-9]{{1,2}} (?=de |[A-Z]))?{_WORD}(?:\.? {_WORD}){{0,5}}?)"
_NAME_AND_NUMBER = compile_lazily(
    rf"{_STREET_NAME},? {_NUMBER_PREFIX}(?:{_HOUSE_NUMBER}|s/n)| [0-9]{{1,3}}[A-Za-z]? ?(?:#"
    r"|No\.?) ?[0-9]+[A-Za-z]?-[0-9]+"
)
_NAME_ONLY = compile_lazily(
    rf"\.? (?:(?:{_LINK_WORD}|des) |[dl]['’]){{0,2}}(?:[0-9]{{1,2}} )?{_WORD}(?:"
    rf"(?: {_LINK_WORD})? {_PROPER_NOUN}){{0,3}}"
    rf"(?:(?: {_WORD}){{1,2}}(?=,? {_POSTCODE}))?"
)
_STREET_START = compile_lazily(rf"(?:\b{_PROPER_NOUN} (?:(?:de|der|van|den) )?){{0,2}}(?:\b{_WORD}-?)?\Z")
_NUMBER_AFTER = compile_lazily(rf"\.?,? ?{_NUMBER_PREFIX}{_HOUSE_NUMBER}")
_BEFORE_POSTCODE = compile_lazily(
    rf"(?:\b{_PROPER_NOUN}(?:\.? (?:{_LINK_WORD} )?{_PROPER_NOUN}){{0,3}},? {_HOUSE_NUMBER}"
    rf"(?:, (?:{_UNIT}))?(?:, (?:Col\. )?{_CITY})?"
    rf"|(?<![\w.:/-]){_HOUSE_NUMBER},? {_CITY}(?:, {_CITY})?)(?:, ?|,? ?\r?\n)\Z"
)
_POSTCODE_AND_CITY = compile_lazily(
    rf"[0-9](?<![^\s,][0-9])(?:[0-9]{{3,4}}(?: ?[A-Z]{{2}}|-[0-9]{{3}})?|[0-9]-[0-9]{{3}}"
    rf"|[0-9]{{2}} [0-9]{{2}}) {_PROPER_NOUN}"
)
_DATE_BEFORE_YEAR = compile_lazily(
    r"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:[a-z]{0,4}(?:ry|ber|ch|il|ust|e|y|t))?\b"
)
_STATES = (
    "A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ALN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]|PA|RI|S[CD]|T[NX]|UT|V[AT]"
    "|W[AIVY]|NSW|VIC|QLD"
)
_STATE_AND_ZIP = compile_lazily(rf"\b{_CITY},? (?:{_STATES}) [0-9]{{4,5}}(?:-[0-9]{{4}})?\b")
_DISTINCT = compile_lazily(rf"\b{_DISTINCT_POSTCODE}\b")
_HAN = "[\u3400-\u9fffヶケ々]"
_UNSPACED_ADDRESS = compile_lazily(
    # Japanese: prefecture, municipality, district and block numbers.
    rf"(?:〒 ?[0-9]{{3}}-?[0-9]{{4}}\s?|[0-9]{{3}}-[0-9]{{4}}\s)?(?:(?:東京都|北海道|京都府|大阪府"
    rf"|{_HAN}{{2,3}}県) ?[\u3400-\u9fffぁ-ヺ]{{1,6}}?|{_HAN}{{1,5}})"
    rf"[市区郡町村] ?(?:{_HAN}|[ァ-ヺーのが]){{1,12}} ?(?:[0-9]{{1,4}}(?:丁目|番地?|[-ー‐の条]){_HAN}?|"
    rf"(?<=丁目))(?:[0-9]{{1,4}}(?:丁目|番地?|号|[-ー‐の])?){{0,3}}"
    rf"(?: ?(?:{_HAN}|[ァ-ヺーA-Za-z]){{2,20}} ?[0-9]{{1,4}}(?:号室|号|階|F)?(?![0-9-]))?"
    r"|〒 ?[0-9]{3}-?[0-9]{4}"
    # Chinese: province, city, district, road, number, building and room.
    rf"|(?:{_HAN}{{2,3}}(?:省|自治区))?(?:{_HAN}{{2,3}}[市县縣])?(?:{_HAN}{{1,4}}[区區镇鎮])?{_HAN}{{1,10}}?"
    r"(?:路|街|大道|(?<=[一-十东西南北])道|巷|弄|胡同)"
    rf"(?:{_HAN}{{0,2}} ?[0-9]{{1,5}} ?[段巷弄])*{_HAN}{{0,2}} ?[0-9]{{1,5}} ?[号號弄]"
    rf"(?:(?:{_HAN}|[A-Z]){{0,10}}? ?[0-9A-Z]{{1,5}} ?(?:号楼|[栋幢座楼樓层室号號]|单元)){{0,4}}"
    rf"(?:[0-9]{{3,4}}(?![0-9]))?"
    rf"|{_HAN}{{2,3}}市{_HAN}{{2,20}}[0-9]{{1,4}}(?:号楼|[栋幢座])(?:[0-9]{{1,5}}(?:单元|[楼层室号])?){{0,3}}"
    # Korean: province, city, district, road, building number and unit.
    r"|(?:(?:서울|부산|대구|인천|광주|대전|울산|경기|[가-힣]{1,6}[시도구군읍면]) ){1,4}"
    r"[가-힣][가-힣0-9]{0,10}[로길동](?: ?[0-9]{1,4}번?길)? ?[0-9]{1,4}(?:-[0-9]{1,4})?"
    r"(?:,? (?:[가-힣A-Za-z]{2,12} )?[0-9]{1,4}[동호층]){0,3}"
)
_UNSPACED_MARKER = compile_lazily(r"[〒市区區郡町村路街道巷弄로길동]")
_UNSPACED_LEAD = compile_lazily(r".*(?:地址|住址|住所|改成|改为|改到|寄到|送到|住在|[是为在至到])(?=.{6})")
_NUMBERED_LINE = compile_lazily(r"[^\n\"{}\[\]\\|<>\0;!?。]{5,160}")
_SENTENCE_END = compile_lazily(
    r"(?<=[^\W\d]{4})\.(?: |\Z)|(?<=[0-9A-Z])\.(?: (?![a-z0-9])|\Z)|,? (?:postcode|and|but|please|not|instead"
    r"|thanks|y|et|und|en mijn|e o|e il)\b"
    r"|[,.] [^,:]{2,25}:|', |'\Z|です|입니다|(?:으로|로) |[に,](?=[请电手送変届お])"
)
_ANNOUNCING_GAP = compile_lazily(
    rf"(?:(?: [^\W\d]{{1,12}}){{0,4}}?(?:[*_ ]{{0,3}}[:=|>]|(?: |(?<![a-z]))(?:{COPULA}|at|a|zu|auf|naar|para"
    rf"|por|par)(?![a-z]):?))?[*_\s]{{0,8}}"
)
_SEPARATE_NUMBER = compile_lazily(rf"(?<![^\s,#.°º])(?<![0-9]\.)(?![0-9]{{4}}-){_HOUSE_NUMBER}")
_UNSPACED_HOUSE_NUMBER = compile_lazily(r"[市区區郡町村県县路街道巷로길동].{0,20}[0-9]")
_HOUSE_NUMBER_SHAPE = compile_lazily(r"9(?<![-9A€$]9)(?<!9\.9)(?!999-)")
_FOLLOWING_KINDS = (
    "phone",
    "call",
    "birthdate",
    "postcode",
    "id",
    "passport",
    "code",
    "secret",
    "introduction",
)
_NOT_STREET = compile_lazily(
    r"(?:hard|flash|usb|disk|state|test|wheel|google) drive|\b(?:der|die|das) (?:weg|platz|markt)",
    re.IGNORECASE,
)
_NOT_POSTAL = compile_lazily(r"@|://|0x|[0-9]\.[0-9]{1,3}\.[0-9]|::|:[0-9]|[=(_]|[0-9]{8}")
_NON_POSTAL_WORDS = frozenset(NON_POSTAL_WORDS.split())
# These street types are ordinary words too, so the street name must be capitalised.
_AMBIGUOUS_TYPES = frozenset(
    """drive dr court ct place pl way close circle square sq row trail walk loop hill rise view park green
    st rd av c r al via route cours largo corso camino plaza ronda parade пер
    villa cite estate crossing cove""".split()  # noqa: SIM905
)
ADDRESS_CUE_KINDS = frozenset(
    {"street_last", "street_first", "street_suffix", "post_box", "address", "residence"}
)


def find_addresses_at_cue(scanned: ScannedText, cue: Cue) -> Iterator[Span]:
    if "9" not in scanned.shape[max(cue.start - 60, 0) : cue.end + 120]:
        return
    text = scanned.text
    if cue.kind in ("address", "residence"):
        if not _HOUSE_NUMBER_SHAPE.search(scanned.shape, cue.end, cue.end + 90):
            return
        previous_word = scanned.words[max(cue.start - 12, 0) : cue.start].split()[-1:]
        gap = _ANNOUNCING_GAP.match(scanned.folded, cue.end)
        if (
            gap
            and (gap[0].strip() or cue.kind == "residence")
            and _NON_POSTAL_WORDS.isdisjoint(previous_word)
        ):
            yield from match_announced_address(scanned, gap.end(), is_label=":" in gap[0])
        return
    if street := _STREET_MATCHERS[cue.kind](text, cue):
        start, end = street
        full_end, has_postcode = _extend_over_tail(text, end)
        if has_postcode or _is_plausible_street(text, cue, start, end):
            unit = _UNIT_BEFORE.search(text, max(start - 24, 0), start)
            yield Span(unit.start() if unit else start, full_end, "address", has_postcode)


def _match_street_last(text: str, cue: Cue) -> tuple[int, int] | None:
    before = _BEFORE_STREET_TYPE.search(text, max(cue.start - 70, 0), cue.start)
    if not before or not (before["name"] or fold(text[cue.start : cue.end]) == "broadway"):
        return None
    direction = _DIRECTION.match(text, cue.end)
    return before.start(), direction.end() if direction else cue.end


def _match_street_first(text: str, cue: Cue) -> tuple[int, int] | None:
    number = _NUMBER_BEFORE.search(text, max(cue.start - 16, 0), cue.start)
    after = _NAME_AND_NUMBER.match(text, cue.end)
    is_number_last = (
        after and number and "," in number[0] and detect_language(text, cue.start) in ("es", "it")
    )
    if number and not is_number_last and (name := _NAME_ONLY.match(text, cue.end)):
        return number.start(), max(
            name.end(), after.end() if after and (after["name"] or "").count(" ") < 2 else 0
        )
    return (cue.start, after.end()) if after else None


def _match_street_suffix(text: str, cue: Cue) -> tuple[int, int] | None:
    number = _NUMBER_AFTER.match(text, cue.end)
    name = number and _STREET_START.search(text, max(cue.start - 60, 0), cue.start)
    if not number or not name or not name[0]:
        return None
    start = name.start()
    if not name[0].endswith(" "):  # A compound is the whole name, unless a proper noun precedes it.
        for word in name[0].split(" ")[:-1]:
            if look_up_word(word, detect_language(text, start)).is_name_like:
                break
            start += len(word) + 1
    return start, number.end()


def _match_post_box(text: str, cue: Cue) -> tuple[int, int] | None:
    number = _NUMBER_AFTER.match(text, cue.end)
    return (cue.start, number.end()) if number else None


_STREET_MATCHERS = {
    "street_last": _match_street_last,
    "street_first": _match_street_first,
    "street_suffix": _match_street_suffix,
    "post_box": _match_post_box,
}


def _is_plausible_street(text: str, cue: Cue, start: int, end: int) -> bool:
    """Rule out phrases such as "3 days on the road" and "via DHL 2", which no postcode confirms."""
    street_type = text[cue.start : cue.end]
    words = re.findall(_WORD, f"{text[start : cue.start]} {text[cue.end : end]}")
    is_ambiguous = fold(street_type) in _AMBIGUOUS_TYPES and fold(text[cue.start : cue.end + 1]) != "av."
    if _NOT_STREET.search(text, start, end):
        return False
    if cue.kind == "street_last":
        if all(word[0].isupper() or word in ("st", "nd", "rd", "th") for word in words):
            return street_type[0].isupper() or not is_ambiguous
        entries = [look_up_word(word) for word in words]
        if any(entry.is_function_word for entry in entries) or words[0].endswith(("day", "days", "hour")):
            return False
        return (
            not is_ambiguous or street_type in ("st", "rd") or not any(entry.is_common for entry in entries)
        )
    if cue.kind == "street_first":
        has_proper_noun = any(word.istitle() for word in words)
        if not is_ambiguous:
            return has_proper_noun or len(words) <= 3
        if len(street_type) <= 2 and text[cue.end] not in "./":
            return False
        is_foreign = detect_language(text, start) != "en"
        return (
            has_proper_noun
            and (street_type[0].isupper() or is_foreign)
            and (
                is_foreign
                or any(is_reserved_word(word) or not look_up_word(word).is_common for word in words)
            )
        )
    if fold(street_type) == "str":
        return text[cue.end] == "." and text[start].isupper()
    return cue.kind == "post_box" or text[start].isupper() or text[cue.start - 1].isalpha()


def _extend_over_tail(text: str, end: int) -> tuple[int, bool]:
    """Return the end of the unit, city and postcode after a street, and whether there is a postcode."""
    offset, has_postcode, city_count = end, False, 0
    for _ in range(_MAX_TAIL_PARTS):
        part = _TAIL_PART.match(text, offset)
        if not part or (part["postcode"] and has_postcode):
            break
        offset = part.end()
        if part["unit"] or part["postcode"]:
            end, has_postcode = offset, has_postcode or bool(part["postcode"])
            continue
        city_count += 1
        if part[0].startswith(". ") and not text[part.start() - 1].isalpha():
            break  # The sentence ends after the house number.
        if part["lower"]:
            if (
                any(len(word) > 2 and look_up_word(word).is_function_word for word in part["lower"].split())
                or has_postcode
            ):
                break
        elif city_count == 1 and not part[0].startswith(". ") and (has_postcode or "\n" not in part[0]):
            first_word = look_up_word(part["city"].split()[0], detect_language(text, end))
            if not first_word.is_function_word or " " in part["city"]:
                end = offset
        elif has_postcode:
            break
    return end, has_postcode


def match_announced_address(scanned: ScannedText, offset: int, *, is_label: bool) -> Iterator[Span]:
    """Yield the text from `offset` to the end of its sentence, if it has a name and a house number."""
    text = scanned.text
    line = _NUMBERED_LINE.match(text, offset)
    if not line or not (
        _SEPARATE_NUMBER.search(text, offset, offset + 60) or _UNSPACED_HOUSE_NUMBER.search(line[0])
    ):
        return
    stop = _SENTENCE_END.search(text, offset, line.end())
    other_cues = scanned.get_cues_between(offset, line.end(), *_FOLLOWING_KINDS)
    end = min([stop.start() if stop else line.end(), *(cue.start for cue in other_cues)])
    value = text[offset:end].rstrip(" .,*")
    if len(value) < 6 or _NOT_POSTAL.search(value):
        return
    if UNSPACED_CHARACTER.match(value):
        is_address = bool(_UNSPACED_HOUSE_NUMBER.search(value))
    else:
        is_address = bool(_SEPARATE_NUMBER.search(value[:60])) and _has_place_names(
            scanned, offset, value, is_label=is_label
        )
    if is_address and not scanned.has_operational_cue(offset, offset + len(value)):
        yield Span(offset, _extend_over_tail(text, offset + len(value))[0], "address", False)


def _has_place_names(scanned: ScannedText, offset: int, value: str, *, is_label: bool) -> bool:
    """Whether `value` consists mostly of proper nouns, and not of ordinary words or a date."""
    words = [word for word in re.findall(_WORD, value) if len(word) > 2]
    language = detect_language(scanned.text, offset)
    ordinary_count = sum(word.islower() and look_up_word(word, language).is_common for word in words)
    if not words or ordinary_count > (min(len(words) // 2, 2) if is_label or value[0].isdigit() else 0):
        return False
    return not any(date.keys for date in find_dates(scanned.folded, offset, offset + len(value)))


def find_uncued_addresses(scanned: ScannedText) -> Iterator[Span]:
    text, shape = scanned.text, scanned.shape
    if "99 A" in shape or "9AA A" in shape:
        for match in _POSTCODE_AND_CITY.finditer(text):
            if street := _BEFORE_POSTCODE.search(text, max(match.start() - 70, 0), match.start()):
                separator_length = len(street[0]) - len(street[0].rstrip(", \r\n"))
                end, has_postcode = _extend_over_tail(text, match.start() - separator_length)
                if (
                    has_postcode
                    and not _DATE_BEFORE_YEAR.search(street[0])
                    and not scanned.get_cues_between(*street.span(), "residence")
                    and not scanned.has_operational_cue(*street.span())
                ):
                    yield Span(street.start(), end, "address", False)
    for marker, pattern in (("AA 9999", _STATE_AND_ZIP), (" 9A", _DISTINCT)):
        for hit in re.finditer(marker, shape):
            tail = pattern.search(text, max(hit.start() - 40, 0), hit.end() + 8)
            if tail and tail.end() >= hit.end():
                street = _BEFORE_POSTCODE.search(text, max(tail.start() - 70, 0), tail.start())
                yield Span(street.start() if street else tail.start(), tail.end(), "address", False)
    if not text.isascii() and _UNSPACED_MARKER.search(text):
        for match in _UNSPACED_ADDRESS.finditer(text):
            lead = _UNSPACED_LEAD.match(match[0][:14])
            yield Span(match.start() + (lead.end() if lead else 0), match.end(), "address", False)


def is_postal_address(value: str) -> bool:
    """Whether `value`, which an address field holds, is not a network, memory or e-mail address."""
    return not re.search(
        r"@|://|^0x|^[0-9a-fA-F.:]+[.:][0-9a-fA-F]+$|^[a-z0-9_.:/-]*[a-z][a-z0-9_.:/-]*$|^\w{24,}$",
        value,
        re.ASCII,
    )


def split_address(address: str) -> Iterator[str]:
    """Yield the parts of `address` that identify it alone: numbered lines, the street name, the postcode."""
    numbered = [part for part in map(str.strip, re.split(r"[,\n]| - ", address)) if part]
    for index, part in enumerate(numbered):
        has_digit = bool(re.search(r"[0-9]", part))
        if has_digit and len(part) >= 8:
            yield part
        if index == 0 or (index == 1 and re.fullmatch(_UNIT, numbered[0])):
            street = re.sub(rf"^{_HOUSE_NUMBER} | {_NUMBER_PREFIX}{_HOUSE_NUMBER}.*| (?:{_UNIT}).*", "", part)
            if (
                len(street) >= 8
                and (" " in street or not street.islower())
                and (has_digit or len(numbered) > 1)
                and not re.fullmatch(_UNIT, part)
            ):
                yield street
    yield from (match[0] for match in POSTCODE.finditer(address, 3) if len(match[0]) >= 5)
