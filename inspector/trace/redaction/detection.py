"""Runs every detector of personal data over one text."""

import re
from collections.abc import Iterator

from inspector.trace.redaction import addresses, announced, credentials, names
from inspector.trace.redaction.caseless_names import find_names_before_number, find_names_before_suffix
from inspector.trace.redaction.dates import MAX_DATE_LENGTH, find_dates
from inspector.trace.redaction.emails import find_emails
from inspector.trace.redaction.field_names import OPERATIONAL
from inspector.trace.redaction.identifiers import find_identifiers
from inspector.trace.redaction.lazy_pattern import compile_lazily
from inspector.trace.redaction.lexicon import look_up_word
from inspector.trace.redaction.numbers import find_numbers
from inspector.trace.redaction.scanning import Cue, ScannedText, Span


def _find_persona_name(scanned: ScannedText, cue: Cue) -> Iterator[Span]:
    """Yield the agent's own name, which a system prompt gives as in "You are Ava, a support agent"."""
    if match := _PERSONA.match(scanned.text, cue.end):
        yield Span(*match.span(1), OPERATIONAL)


_PERSONA = compile_lazily(r" ([A-Z]\w{1,20})(?:, | an? |\.)")
_CUE_DETECTORS = {
    **dict.fromkeys(names.NAME_CUE_KINDS, names.find_names_after_cue),
    **dict.fromkeys(addresses.ADDRESS_CUE_KINDS, addresses.find_addresses_at_cue),
    **dict.fromkeys(announced.FORMATS, announced.find_values_near_cue),
    "persona": _find_persona_name,
    "name_suffix": find_names_before_suffix,
    "birthdate": announced.find_birth_dates_near_cue,
    "secret": credentials.find_passwords_after_cue,
    "login": credentials.find_passwords_after_user_name,
    "answer": credentials.find_answers_after_cue,
}
_ASKABLE_KINDS = frozenset(
    {*announced.FORMATS, "name", "full_name", "address", "birthdate", "secret", "answer"}
    - {"any_id", "any_card", "any_account"}
)
_MAX_QUESTION_LENGTH = 400
_MAX_MESSAGE_LENGTH = 1000  # A longer text is more probably a document, where old dates are usual.
_MAX_ANSWER_LENGTH = 500
_QUESTION_END = compile_lazily(r"\?[*_)\"]{0,3}\s+(?:\[?[0-9:]{4,8}\]? )?(?:[^\W\d][\w ]{0,20}: )?")
_ASKS_WHO = compile_lazily(r"\b(?:who|whom|quien|quem|qui|wem|wer|chi|wie)\b|どなた|哪位|누구")
_ANSWER_PREFIX = compile_lazily(
    r"\s*(?:(?:yes|yeah|yep|sure|ok|okay|of course|oh|um|uh|si|sim|claro|oui|bien sur|ja|klar|certo|zeker"
    r"|it's|it is|its|it was|that's|that would be|i think|should be|this is|i'm|es|era|soy|e|c'est|das ist"
    r"|dat is"
    r"|(?:her|his|the) name (?:was|is))\b[\s,.!:-]*|(?:はい|好的|네)[、, ]*|[0-9][.)] |- )*+"
)
_BEFORE_BIRTH_DATE = compile_lazily(r"(?: \(|, | [-/|] )(?=\w{0,9} ?[0-9])")
_MOBILE_SHAPE = compile_lazily(r"999[ -]?9999[ -]?9999")
_CLAUSE_START = compile_lazily(r"[,;\n/、] ?|\. | and | - ")


def detect_personal_data(scanned: ScannedText) -> Iterator[Span]:
    """The spans may overlap."""
    has_personal_data = False
    for span in _run_detectors(scanned):
        yield span
        has_personal_data |= span.label != OPERATIONAL
        if span.label == "name" and (gap := _BEFORE_BIRTH_DATE.match(scanned.text, span.end)):
            for date in find_dates(scanned.folded, gap.end(), gap.end() + MAX_DATE_LENGTH):
                if date.start == gap.end() and announced.is_plausible_birth_year(date.year, date.keys):
                    yield Span(date.start, date.end, "birthdate")
    if has_personal_data and len(scanned.text) <= _MAX_MESSAGE_LENGTH:
        yield from announced.find_old_dates(scanned)


def _run_detectors(scanned: ScannedText) -> Iterator[Span]:
    text = scanned.text
    yield from find_emails(text)
    if "9" in scanned.shape:
        yield from find_numbers(text)
        yield from find_identifiers(scanned)
        yield from addresses.find_uncued_addresses(scanned)
        if not text.isascii() and "999" in scanned.shape and _MOBILE_SHAPE.search(scanned.shape):
            yield from find_names_before_number(text)
    if "://" in text:
        yield from credentials.find_link_tokens(scanned)
    for cue in scanned.cues:
        if detector := _CUE_DETECTORS.get(cue.kind):
            yield from detector(scanned, cue)
    yield from names.find_uncued_names(scanned)
    for question in _QUESTION_END.finditer(text) if "?" in text else ():
        # A dialogue within one text: the answer is the rest of the line after the question.
        line = text[max(question.start() - 120, 0) : question.start()]
        kinds = _get_asked_kinds(
            scanned, question.start() - len(re.split(r"[.!?] |\n", line)[-1]), question.start()
        )
        if kinds:
            answer = text[question.end() : question.end() + 120].partition("\n")[0]
            yield from _detect_answers(scanned, kinds, question.end(), question.end() + len(answer))


def detect_passwords(scanned: ScannedText) -> Iterator[Span]:
    for cue in scanned.cues:
        if cue.kind == "secret":
            yield from credentials.find_passwords_after_cue(scanned, cue)


def detect_answers(question: str, answer: ScannedText) -> Iterator[Span]:
    """Yield the values in `answer` that `question` asks for, which may have no cue of their own."""
    scanned = ScannedText(question[-_MAX_QUESTION_LENGTH:])
    kinds = _get_asked_kinds(scanned, 0, len(scanned.text))
    if _ASKS_WHO.search(scanned.words):
        kinds.add("name")
    return _detect_answers(answer, kinds, 0, min(len(answer.text), _MAX_ANSWER_LENGTH))


def _get_asked_kinds(scanned: ScannedText, start: int, end: int) -> set[str]:
    return {
        cue.kind
        for cue in scanned.get_cues_between(start, end, *_ASKABLE_KINDS)
        if not (cue.kind in ("name", "any_code") and scanned.follows_operational_cue(cue.start))
    }


def _detect_answers(scanned: ScannedText, kinds: set[str], start: int, end: int) -> Iterator[Span]:
    text, folded = scanned.text, scanned.folded
    for kind in sorted(kinds & announced.FORMATS.keys()):
        yield from announced.find_values(scanned, kind, start, end)
    if "birthdate" in kinds:
        for date in find_dates(folded, start, end):
            if announced.is_plausible_birth_year(date.year, date.keys):
                yield Span(date.start, date.end, "birthdate")
    clause_starts = [start, *(match.end() for match in _CLAUSE_START.finditer(text, start, end))]
    offsets = [match.end() for offset in clause_starts if (match := _ANSWER_PREFIX.match(folded, offset))]
    is_short = len(text[offsets[0] : end].split()) <= 4
    if "secret" in kinds:
        yield from credentials.find_password_tokens(scanned, start, min(end, offsets[0] + 60))
        word = text[offsets[0] : end].rstrip(". ")
        if (
            len(word) >= 6
            and word.isascii()
            and (word.isdigit() or (word.isalpha() and look_up_word(word).is_unknown))
        ):
            yield Span(offsets[0], offsets[0] + len(word), "secret")
    if "answer" in kinds and not text[start:end].rstrip().endswith("?"):
        span = credentials.match_answer(scanned, offsets[0])
        if (
            span
            and (is_short or text[span.start].isupper())
            and not look_up_word(text[span.start : span.end].split()[0]).is_function_word
        ):
            yield span
    if not kinds.isdisjoint(("name", "full_name")):
        for offset in offsets:
            evidence = names.Evidence.MEDIUM if offset == offsets[0] else names.Evidence.WEAK
            span = names.match_name(text, offset, evidence)
            clause = (
                _CLAUSE_START.split(text[offset:end], maxsplit=1)[0]
                .rstrip(".。 ")
                .removesuffix("です")
                .removesuffix("입니다")
                .removesuffix("요")
            )
            if span:
                yield span
            elif offset == offsets[0] and len(clause.split()) <= 3 and names.is_bare_name(clause):
                yield Span(offset, offset + len(clause), "name", False)
    if "address" in kinds:
        yield from addresses.match_announced_address(scanned, offsets[0], is_label=False)
