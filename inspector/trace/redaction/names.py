"""Detects personal names in scripts with letter case, from the words around them and from the lexicon."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from inspector.trace.redaction.caseless_names import is_caseless_answer, is_caseless_name, match_caseless_name
from inspector.trace.redaction.lazy_pattern import compile_lazily
from inspector.trace.redaction.lexicon import (
    Word,
    detect_language,
    is_dictionary_word,
    is_reserved_word,
    look_up_word,
)
from inspector.trace.redaction.scanning import UNSPACED, Cue, ScannedText, Span, fold
from inspector.trace.redaction.vocabulary import COPULA


class Evidence(IntEnum):
    """How strongly the context indicates that a name follows."""

    NONE = 0
    WEAK = 1  # "this is", "customer"
    RELATIVE = 2  # "my wife"
    MEDIUM = 3  # "Dear", a signature, an answer to a question
    STRONG = 4  # "my name is", "Mrs"


class _Token(NamedTuple):
    start: int
    end: int
    text: str
    word: Word


PARTICLES = frozenset(
    "al ap ben bin bint da das de del della den der di do dos du el la le los ten ter van von y zu".split()  # noqa: SIM905
)
_CAPITAL = "A-ZÀ-ÖØ-ÞĀ-ſȘȚΑ-ΩЀ-ЯḀ-ỹ"
_LETTER = rf"[^\W\d_{UNSPACED}]"
_NAME_WORD = rf"{_LETTER}++(?:(?:-|['’](?!(?i:s|ll|d|m|re|ve|t)\b)){_LETTER}++){{0,3}}+"
_NEXT_WORD = compile_lazily(
    rf"({_NAME_WORD})(?![0-9_@(=]|[./]{_LETTER}{{2}})(?:(?<!{_LETTER}{{2}})\. ?|[ +])?"
)
_CAPITALISED_WORD = compile_lazily(
    rf"([{_CAPITAL}](?<![^\W{UNSPACED}].)(?<![./@#$-].){_LETTER}++)(?=(['’-]| (?:[{_CAPITAL}]|"
    rf"(?:{'|'.join(sorted(PARTICLES))}) ))?)"
)
_BEFORE_MAILBOX = compile_lazily(rf"(?:\b(?=[{_CAPITAL}]){_NAME_WORD} ){{2,3}}\Z")
_MAILBOX_START = compile_lazily(r"[<(]([\w.+-]{1,64})@")
_POSSESSIVE = compile_lazily(
    r"\b(?:my|our|his|her|mi|meu|minha|mon|ma|mein\w{0,2}|mio|mia|mijn|min"
    r"|moj\w{0,3}|nuestr[oa]|notre|unser\w{0,2}) (?:late |\w+-)?\Z"
)
_MAX_WORD_COUNT = 6
_ORGANISATION_WORDS = frozenset(
    """inc llc ltd gmbh corp co plc bv ag sa srl bank group airlines airways air express support team
    store shop hotel university college hospital clinic airport station center centre street road avenue
    pro plus mini ultra max lite edition series collection service services insurance energy mobile telecom
    traders supplies logistics solutions systems technologies industries trading holdings foods motors
    limited company partners consulting software studio market depot warehouse outlet pharmacy labs cloud
    api sdk agent bot assistant""".split()  # noqa: SIM905
)
_LABEL_GAP = compile_lazily(r"(?: ?\([^()\n]{1,20}\))?[*_ ]{0,3}(?:[:=|>\t]|- |\.{2,30}:?)[*_ \t]{0,30}")
_COPULA_GAP = compile_lazily(
    rf"(?: (?:on|of|for|in|del|de|do|da|des|du)(?: \w+){{1,2}})? ?(?:{COPULA})(?:[ :]+|(?<![a-z]))"
)
_PLAIN_GAP = compile_lazily(r"\.?,? ?(?:改成|改为|换成)?[*(“«「]{0,2}")
_SIGNATURE_GAP = compile_lazily(r"(?: [^\W\d]+){0,3}[,.!]?[ \r]*\n[\s>-]{0,8}|[,.!]? (?:[-–—~] ?)?")
_DASH_SIGNATURE = compile_lazily(
    rf"(?:^|[\n.!?]) ?[-–—~]{{1,2}}[ \n]?(?={_NAME_WORD}(?: {_NAME_WORD}\.?){{0,2}}\s*\Z)"
)
_MAIL_HEADER = compile_lazily(r"(?:From|To|Cc|De|Para|Von|An|Da|Van|Aan)(?<!\w...): [\"']?")
_INVERTED_REST = compile_lazily(rf"(?:, ?|/)(?=[{_CAPITAL}])")
_CONJUNCTION = compile_lazily(r",? (?:and|&|y|e|et|und|en) ")
_BEFORE_THING = compile_lazily(
    r"\b(?:the|an?|your|my|our|this|these|two|bought|ordered|buy|returned|new|some|in|at|near|san|santa"
    r"|st\.?) \Z"
)
_BEFORE_PERSON = compile_lazily(
    r"(?:\b(?:add|ask|asked|tell|told|with|for|by|and|cc|con|com|avec|mit|met|bei|chez)|,) \Z"
)
_AFTER_ACTOR = compile_lazily(
    r"(?:, (?:my|our|who)| (?:said|told|called|asked|wrote|wants|lives|and i|signed|ordered|placed|paid"
    r"|booked"
    r"|phoned|emailed|promised|helped|is my|will (?:pick|collect|sign|be home)))\b"
)
_AFTER_PERSON = compile_lazily(
    rf"{_AFTER_ACTOR.pattern}|(?:'s|, (?:i|you|your|we|thank)"
    r"| (?:here|again|speaking|says|needs|will|would|has|had|from|aqui|hier|ici))\b"
)
_SURNAME_ENDING = compile_lazily(
    r"(?:enko|chuk|sk[iya]|cki|wicz|[eo]va|[eo]v|vic|escu|eanu|poulos|akis|[iy]an|shvili|dze|oglu|s[eo]n"
    r"|dottir"
    r"|nen|berg|stein|mann|strom|qvist|ez|elli|etti|ucci|moto|mura|kawa|shima|swamy|ppa|wala|zadeh|pour"
    r"|ough)\Z"
)
_LOWER_CASE_WORD = compile_lazily(
    r" ([a-z]{3,}+)(?! ?[:=|(]| (?:is|ist|es|est) )(?<! was)(?<! ist)(?<! est)(?<! van)(?<! von)"
)
_AFTER_FULL_NAME = compile_lazily(r" (?:here|speaking|aqui|hier)\b| ?[<(][\w.+-]{1,64}@|,? (?:born|dob)\b")
_EVIDENCE_BY_KIND = {
    "introduction": Evidence.STRONG,
    "title": Evidence.STRONG,
    "greeting": Evidence.MEDIUM,
    "speaker": Evidence.WEAK,
    "role": Evidence.WEAK,
}
# These titles are also ordinary words or units.
_AMBIGUOUS_TITLES = frozenset(
    {"ms", "miss", "don", "pan", "ing", "sig", "sir", "mx", "dr", "sr", "heer", "frau"}
)
NAME_CUE_KINDS = frozenset({*_EVIDENCE_BY_KIND, "full_name", "name", "closing"})


def find_names_after_cue(scanned: ScannedText, cue: Cue) -> Iterator[Span]:
    following = _LOWER_CASE_WORD.match(scanned.text, cue.end) if cue.kind in ("role", "speaker") else None
    if following and not look_up_word(following[1]).is_given_name:
        return
    for offset, evidence in _locate_names(scanned, cue):
        if span := match_name(scanned.text, offset, evidence):
            yield span
            text = scanned.text
            if cue.kind in ("full_name", "name", "role") and (rest := _INVERTED_REST.match(text, span.end)):
                if " " not in text[span.start : span.end] and (
                    given := match_name(
                        text, rest.end(), Evidence.MEDIUM if evidence > Evidence.WEAK else evidence
                    )
                ):
                    yield given
            elif (rest := _CONJUNCTION.match(text, span.end)) and (
                other := match_name(text, rest.end(), Evidence.WEAK)
            ):
                yield other
            return


def _locate_names(scanned: ScannedText, cue: Cue) -> Iterator[tuple[int, Evidence]]:
    """Yield the offsets at which a name could follow `cue`."""
    folded = scanned.folded
    if cue.kind in ("closing", "greeting") and (gap := _SIGNATURE_GAP.match(folded, cue.end)):
        is_signature = "\n" in gap[0] or "," in gap[0]
        yield gap.end(), Evidence.MEDIUM if is_signature else Evidence.WEAK
    if cue.kind in ("full_name", "name", "role", "introduction"):
        if scanned.follows_operational_cue(cue.start):
            return
        is_explicit = cue.kind in ("full_name", "introduction")
        if gap := _LABEL_GAP.match(folded, cue.end):
            if "|" in gap[0] or "\t" in gap[0]:  # The next cell may be another column's name.
                is_explicit = False
            # A lower-case `name:` is mostly a key in a configuration file.
            is_form = not scanned.text[cue.start].islower() and cue.kind == "name"
            yield gap.end(), Evidence.STRONG if is_explicit else Evidence.MEDIUM if is_form else Evidence.WEAK
        elif gap := _COPULA_GAP.match(folded, cue.end):
            yield gap.end(), Evidence.STRONG if is_explicit else Evidence.WEAK
    if cue.kind != "closing" and (gap := _PLAIN_GAP.match(folded, cue.end)):
        evidence = _EVIDENCE_BY_KIND.get(
            cue.kind, Evidence.MEDIUM if cue.kind == "full_name" else Evidence.WEAK
        )
        phrase = scanned.text[cue.start : cue.end]
        if phrase.lower() == "m":
            if gap[0] != ". " or phrase != "M" or detect_language(folded, cue.start) != "fr":
                return
        elif cue.kind == "role" and _POSSESSIVE.search(folded, max(cue.start - 16, 0), cue.start):
            evidence = Evidence.RELATIVE
        elif cue.kind in ("full_name", "name") and "," in gap[0]:
            return  # A list of field names.
        elif cue.kind == "title" and phrase.lower() in _AMBIGUOUS_TITLES and not phrase.istitle():
            evidence = Evidence.WEAK
        elif phrase.lower() in ("name is", "name was") and folded[cue.start - 4 : cue.start] != "ast ":
            evidence = Evidence.MEDIUM
        if "." not in gap[0] or cue.kind == "title" or " " in phrase.replace(".", " ")[:2]:
            yield gap.end(), evidence


def find_uncued_names(scanned: ScannedText) -> Iterator[Span]:
    text = scanned.text
    if signature := _DASH_SIGNATURE.search(text, max(len(text) - 60, 0)):
        yield from filter(None, [match_name(text, signature.end(), Evidence.WEAK)])
    if "A" not in scanned.shape:
        return
    if "@" in text:
        yield from _find_mailbox_owners(scanned)
        yield from filter(
            None, (match_name(text, m.end(), Evidence.WEAK) for m in _MAIL_HEADER.finditer(text))
        )
    end = 0
    for capitalised in _CAPITALISED_WORD.finditer(text):
        is_candidate = (
            _could_start_uncued_name(capitalised[1], bool(capitalised[2])) and capitalised.start() >= end
        )
        if is_candidate and (span := _match_uncued_name(scanned, capitalised.start())):
            end = span.end
            yield span


def _find_mailbox_owners(scanned: ScannedText) -> Iterator[Span]:
    """Yield the name in "Ada Byron <abyron@example.com>", which shares a word with the mailbox."""
    for mailbox in _MAILBOX_START.finditer(scanned.folded):
        if owner := _BEFORE_MAILBOX.search(scanned.text, max(mailbox.start() - 60, 0), mailbox.start()):
            words = owner[0].split()
            words = words if look_up_word(words[0]).is_name_like else words[1:]
            name = " ".join(words)
            if any(fold(word) in mailbox[1] for word in words) and is_person_name(name, Evidence.MEDIUM):
                yield Span(owner.end() - 1 - len(name), owner.end() - 1, "name", False)


@lru_cache(maxsize=50_000)
def _could_start_uncued_name(text: str, has_second_word: bool) -> bool:
    if len(text) <= 3 and text.isupper():
        return False
    word = look_up_word(text)
    if not has_second_word:
        return word.is_given_name and not word.is_common
    return word.is_given_name or word.is_name_like


def _match_uncued_name(scanned: ScannedText, start: int) -> Span | None:
    text = scanned.text
    tokens = _read_tokens(text, start, Evidence.NONE) if text[start].isupper() else []
    if not tokens or _is_part_of_product(text, tokens):
        return None
    folded, end = scanned.folded, tokens[-1].end
    words = [token.word for token in tokens if token.text not in PARTICLES and len(token.text) > 1]
    if not words or _BEFORE_THING.search(folded, max(start - 8, 0), start):
        return None
    head, *rest = words
    if rest:
        is_name = (
            (head.is_given_name and not head.is_common)
            or (head.is_given_name and any(each.is_name_like for each in rest))
            or (head.is_name_like and any(each.is_name and not each.is_common for each in rest))
            or _AFTER_FULL_NAME.match(folded, end)
            or (all(each.is_name_like for each in words) and _SURNAME_ENDING.search(folded, end - 7, end))
            or (all(each.is_name_like for each in words) and _AFTER_ACTOR.match(folded, end))
            or (
                (_AFTER_PERSON.match(folded, end) or _BEFORE_PERSON.search(folded, max(start - 8, 0), start))
                and all(each.is_name_like for each in words)
                and not tokens[0].text.endswith(("ed", "ing", "able", "tion"))
                and all(token.text.istitle() and not is_dictionary_word(token.text) for token in tokens)
            )
        )
    else:
        is_name = (head.is_given_name and not head.is_common and not tokens[0].text.isupper()) and (
            len(tokens) > 1
            or _AFTER_PERSON.match(folded, end)
            or (
                _BEFORE_PERSON.search(folded, max(start - 8, 0), start)
                and _is_before_function_word(text, end)
            )
        )
    return Span(start, end, "name", False) if is_name else None


def _is_before_function_word(text: str, end: int) -> bool:
    """Whether the clause ends at `end`, or continues with a word that is not a product's noun."""
    following = _NEXT_WORD.match(text, end + 1) if text[end : end + 1] == " " else None
    if not following:
        return text[end : end + 1] in ".!?,"
    return following[1].islower() and look_up_word(following[1], detect_language(text, end)).is_function_word


def match_name(text: str, offset: int, evidence: Evidence) -> Span | None:
    """Return the name that starts at `offset`, if `evidence` suffices for its words."""
    first = text[offset : offset + 1]
    if not first.isalpha():
        return None
    if first.lower() == first.upper():
        return match_caseless_name(text, offset, is_announced=evidence >= Evidence.STRONG)
    if evidence < Evidence.STRONG and first.islower() and not _could_start_name(text, offset):
        return None
    tokens = _read_tokens(text, offset, evidence)
    if not tokens:
        return None
    if evidence < Evidence.STRONG:
        words = [token.word for token in tokens if token.text not in PARTICLES and len(token.text) > 1]
        if not words or _is_part_of_product(text, tokens):
            return None
        head, is_upper = words[0], tokens[0].text.isupper()
        if first.islower():
            is_name = head.is_given_name and (
                any(word.is_name_like for word in words[1:])
                or (
                    not head.is_common
                    and (
                        evidence is Evidence.MEDIUM or not head.is_in_dictionary or _ends_clause(text, tokens)
                    )
                )
            )
        elif len(words) > 1:
            is_name = head.is_given_name or any(word.is_name_like for word in words)
        elif is_upper and len(tokens[0].text) <= 3:
            is_name = False
        elif evidence is Evidence.MEDIUM:
            is_name = (head.is_name and not head.is_common) or (
                (head.is_given_name or (head.is_unknown and not is_upper)) and _ends_clause(text, tokens)
            )
        else:
            is_name = (
                (head.is_given_name and (not head.is_function_word or _ends_clause(text, tokens)))
                or (not head.is_in_dictionary and head.is_surname and _ends_clause(text, tokens))
                or (evidence is Evidence.RELATIVE and not is_upper and not head.is_common)
            )
        if not is_name:
            return None
    return Span(offset, tokens[-1].end, "name", evidence is Evidence.STRONG)


def _could_start_name(text: str, offset: int) -> bool:
    first = _NEXT_WORD.match(text, offset)
    return first is not None and (word := look_up_word(first[1])).is_given_name and not word.is_function_word


def _ends_clause(text: str, tokens: list[_Token]) -> bool:
    return text[tokens[-1].end : tokens[-1].end + 2].lstrip(" ")[:1] in ',.!?:;\r\n"|(<-–—'


def _is_part_of_product(text: str, tokens: list[_Token]) -> bool:
    """Whether a model number or a capitalised noun follows, as in "Victoria Rose Duvet"."""
    end = tokens[-1].end
    if text[end : end + 1] != " ":
        return False
    following = _NEXT_WORD.match(text, end + 1)
    if not following:
        return bool(_MODEL_NUMBER.match(text, end + 1))
    word = following[1]
    if fold(word) in _ORGANISATION_WORDS:
        return word[0].isupper() or word in ("support", "team")
    if not word.istitle() or len(word) < 3 or text[following.end(1) : following.end(1) + 1] == ":":
        return False
    language = detect_language(text, end)
    return language != "de" and len(tokens) == 1 and not look_up_word(word, language).is_function_word


_MODEL_NUMBER = compile_lazily(r"(?:[A-Z]{1,2}[0-9]{1,4}|[0-9]{1,3}(?:\.[0-9])?)(?![\w/.-]| [A-Z0-9])")


def _read_tokens(text: str, offset: int, evidence: Evidence) -> list[_Token]:
    """Return the consecutive words from `offset` that can belong to one name."""
    language = detect_language(text, offset)
    tokens: list[_Token] = []
    while len(tokens) < _MAX_WORD_COUNT and (match := _NEXT_WORD.match(text, offset)):
        token = _Token(*match.span(1), match[1], look_up_word(match[1], language))
        is_initial = (
            len(token.text) == 1
            and token.text.isupper()
            and token.text != "I"
            and not _ABBREVIATION.match(text, offset)
        )
        is_label = bool(tokens) and text[token.end : token.end + 1] == ":" and not token.word.is_name_like
        if is_label or not (
            is_initial or token.text.lower() in PARTICLES or _can_continue_name(token, tokens, evidence)
        ):
            break
        tokens.append(token)
        if match.end() == token.end:
            break
        offset = match.end()
    while tokens and (
        tokens[-1].text in PARTICLES
        or (
            len(tokens) == 1
            and (len(tokens[0].text) == 1 or (tokens[0].word.is_function_word and evidence is Evidence.NONE))
        )
    ):
        tokens.pop()
    return tokens


def _can_continue_name(token: _Token, earlier: list[_Token], evidence: Evidence) -> bool:
    word, text = token.word, token.text
    if earlier and earlier[0].text.islower() and earlier[0].text not in PARTICLES and text.istitle():
        return False
    words = [each for each in earlier if each.text not in PARTICLES and len(each.text) > 1]
    if words and (
        fold(text) in _ORGANISATION_WORDS or (text == words[-1].text and evidence < Evidence.STRONG)
    ):
        return False
    if text[0].islower() and not any(map(str.isupper, text)):
        if words and not words[0].text.islower():
            return False
        if len(text) < 2 or word.is_function_word:
            return False
        if word.is_name_like:
            # Without a dictionary of the language, every word is unknown.
            return word.is_name or len(words) < 2
        return (word.is_given_name and not words) or (
            word.is_surname and len(words) == 1 and evidence is Evidence.STRONG
        )
    if evidence < Evidence.STRONG and not word.is_name and _INNER_CAPITAL.search(text):
        return False
    if word.is_function_word:
        return word.is_name and (
            not words or (text.istitle() and evidence is Evidence.STRONG and len(words) == 1)
        )
    if words and text.isupper() and len(text) <= 3 and not words[0].text.isupper():
        return False
    if word.is_name or word.is_unknown:
        return True
    if evidence is Evidence.STRONG:
        return not word.is_common or (len(words) < 2 and text.istitle() and not is_reserved_word(text))
    if evidence is Evidence.RELATIVE and not words:
        return not word.is_common
    # A rare word after a given name is mostly a surname that the lexicon lacks.
    return evidence > Evidence.NONE and len(words) == 1 and not word.is_common


_ABBREVIATION = compile_lazily(r"D\.O\.B|P\.O\.|P\.S")
_INNER_CAPITAL = compile_lazily(r"(?<!^M)(?<!^Ma)(?<!^[DL])[a-z][A-Z]")


@lru_cache(maxsize=4096)
def is_person_name(value: str, evidence: Evidence) -> bool:
    """Whether the whole of `value`, which a field holds, is a personal name."""
    value = value.strip().removesuffix(".")
    if not 1 < len(value) <= 80:
        return False
    if value.lower() == value.upper():
        return is_caseless_name(value, is_announced=evidence >= Evidence.MEDIUM)
    texts = re.split(r"[ ,./]+", value)
    if len(texts) > _MAX_WORD_COUNT + 1 or not all(re.fullmatch(_NAME_WORD, text) for text in texts):
        return False
    if len(texts) > 1 and fold(texts[-1]) in _ORGANISATION_WORDS:
        return False
    words = [look_up_word(text) for text in texts if len(text) > 1 and fold(text) not in _AFFIXES]
    if not words:
        return False
    if value.islower() and evidence < Evidence.MEDIUM:
        return len(words) > 1 and words[0].is_given_name and all(word.is_name_like for word in words)
    if evidence >= Evidence.MEDIUM:
        if len(words) == 1:
            return (words[0].is_name or (words[0].is_unknown and value.istitle())) and not (
                value.islower() and words[0].is_common
            )
        if not value.islower() and any(
            text.islower() and look_up_word(text).is_in_dictionary for text in texts if text not in PARTICLES
        ):
            return False
        return words[0].is_given_name or any(word.is_name_like for word in words)
    if any(_INNER_CAPITAL.search(text) and not look_up_word(text).is_name for text in texts):
        return False
    if len(words) == 1:
        return evidence is Evidence.WEAK and words[0].is_given_name and not words[0].is_common
    if not all(word.is_name or word.is_unknown for word in words):
        return (
            evidence is Evidence.WEAK and words[0].is_given_name and not any(word.is_common for word in words)
        )
    return evidence is Evidence.WEAK or any(word.is_name and not word.is_common for word in words)


_AFFIXES = PARTICLES | {
    "mr",
    "mrs",
    "ms",
    "dr",
    "prof",
    "jr",
    "sr",
    "ii",
    "iii",
    "herr",
    "frau",
    "mme",
    "sra",
}


def is_name_in_person_record(value: str) -> bool:
    """Whether `value`, under an unknown key, is a name and has no ordinary word of any language."""
    if value.lower() == value.upper():
        return len(value) > 2 and is_person_name(value, Evidence.NONE)
    texts = [text for text in re.split(r"[ ,./]+", value) if len(text) > 1 and fold(text) not in _AFFIXES]
    if not texts or not all(text[0].isupper() and re.fullmatch(_NAME_WORD, text) for text in texts):
        return False
    words = [look_up_word(text) for text in texts]
    if len(words) == 1:
        has_initial = bool(re.match(r"[A-Z][. ]", value))
        return words[0].is_name_like and (
            has_initial or (words[0].is_name and not is_dictionary_word(value) and value.istitle())
        )
    return is_person_name(value, Evidence.WEAK) and all(
        word.is_name or not is_dictionary_word(text) for word, text in zip(words, texts, strict=True)
    )


def is_bare_name(answer: str) -> bool:
    """Whether the whole of `answer`, to a question about a name, is one."""
    if answer.lower() == answer.upper():
        return is_caseless_answer(answer)
    language = detect_language(answer)
    words = [look_up_word(word, language) for word in answer.split() if re.fullmatch(_NAME_WORD, word)]
    return len(words) == len(answer.split()) and all(word.is_name_like for word in words) and len(answer) > 2
