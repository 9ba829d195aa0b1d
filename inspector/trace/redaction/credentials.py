"""Detects passwords, security answers and the tokens of reset links in prose."""

import re
from collections.abc import Iterator

from inspector.trace.redaction.lazy_pattern import compile_lazily
from inspector.trace.redaction.lexicon import detect_language, look_up_word
from inspector.trace.redaction.scanning import UNSPACED, Cue, ScannedText, Span
from inspector.trace.redaction.vocabulary import COPULA

_TOKEN = compile_lazily(rf"[^\s\"'`“”„«»「」,;<>(){{}}\[\]|\\\0。、{UNSPACED}]+")
_QUOTED = compile_lazily(r"[\"'`“„«「] ?(?![, ])([^\n\"'`“”«»」{}\[\]\\\0:]{2,60}?) ?[\"'`”“»」]")
_ASSIGNMENT = compile_lazily(
    rf"(?:(?: [^\W\d]{{1,15}}){{0,4}}?(?: |(?<![a-z]))(?:{COPULA})(?![a-z])(?: (?:now|still|just"
    r"|simply))? ?:?| ?(?P<colon>\**[:=]\**))\s?"
)
_SENTENCE_END = compile_lazily(r"[.!?](?:\s|\Z)|[。\n\0{}]|\",")
_BEFORE_CUE = compile_lazily(r"(?<!\S)(\S{6,40}) (?:as|is|was|como|comme|als|come) (?:\w+ ){0,2}\Z")
# A capital, a lower-case letter, a digit and a symbol. Near the word "password", it needs no other link.
_STRONG_PASSWORD = compile_lazily(
    r"(?<= )(?=[!-~]{0,30}[!#$%&*@])(?=[!-~]{0,30}[0-9])(?=[!-~]{0,30}[a-z])"
    r"(?=[!-~]{0,30}[A-Z])[\w!#$%&*@-]{8,32}(?![\w(=/:])"
)
_MAX_STRONG_DISTANCE = 160
_MAX_PASSWORD_DISTANCE = 60
_PASSWORD_SYMBOL = compile_lazily(r"[0-9]|[@#$%^&*!?+~].|[@#$%^&]|[a-z]-[a-z]+-[a-z]")
_NOT_PASSWORD = compile_lazily(
    r"[/.$<%#]|.*(?:://|@[\w-]+\.[a-z]|=.|\.(?:py|js|txt|json|html|md)\b)|[0-9]+[-+]?[a-z]{1,10}\Z"
    r"|[A-Z]{1,6}-[0-9-]+\Z"
    r"|(?i:sha|md|utf|base|argon|pbkdf|wpa|aes|oauth|v)-?[0-9.]+\w{0,2}\Z|[\W0-9]+\Z|\w+(?:-\w+)*-(?:in|to|a"
    r"|the|of)-"
)
_STATE_WORD = compile_lazily(
    r"\w*(?:ed|ing|ly|able|ible)|wrong|incorrect|invalid|correct|valid|weak|strong|secure|safe|empty|blank"
    r"|fine|right"
    r"|reset|set|good|bad|short|long|same|different|new|old|gone|lost|mandatory|optional|private|secret"
    r"|unknown"
    r"|forgotten|stolen|broken|hidden|ready|temporary|missing|okay|sent|case-sensitive|string|none|null|true"
    r"|false"
)
_ANSWER_WORD = compile_lazily(
    r"\b(?:answer|respuesta|resposta|reponse|antwort|risposta|antwoord|ответ)\b|答え|答案|답변?"
)
_ANSWER_TEXT = compile_lazily(
    r"[^\W_][\w'’ -]{1,40}?(?=\.\B|[,;!?\n\"()。、]|'\B|\Z| (?:and|but|if|y|e|et|und|en|i think)\b|です"
    r"|입니다)"
)
_PROPER_NOUN = compile_lazily(r" ([A-Z][^\W\d_A-Z]{2,30})\b(?!:)")
_USER_AND_PASSWORD = compile_lazily(r"(?: (?:is|are|with|as)|:) [\w.@+-]{2,60} ?/ ?(?=[^\s/]{6,64}(?!\S))")
_URL = compile_lazily(r"https?://[^\s\"'<>()\[\]{}\\/]+(/[^\s\"'<>()\[\]{}\\]*)")
_RESET_WORD = compile_lazily(
    r"reset|passw|pwd|recover|magic|verif|activat|confirm|invit|unlock|log-?in|sign-?in|otp|one-?time"
    r"|restablec|redefin"
    r"|reinit|recuper|zurueck|ripristin|herstel|senha|contrasena|wachtwoord|mot-de-passe"
)
_URL_TOKEN = compile_lazily(r"(?<=[/=])(?=[\w.~%-]*?(?:[0-9]|[a-z][A-Z]))[\w~%-][\w.~%-]{4,}[\w~]", re.ASCII)


def find_passwords_after_cue(scanned: ScannedText, cue: Cue) -> Iterator[Span]:
    text = scanned.text
    if text[cue.end : cue.end + 1] in "_/(\"'" or text[cue.start - 1 : cue.start] in ("/", "$"):
        return  # An identifier, a path or a key. The field scanner handles keys.
    if before := _BEFORE_CUE.search(scanned.folded, max(cue.start - 70, 0), cue.start):
        yield from find_password_tokens(scanned, *before.span(1))
    for strong in _STRONG_PASSWORD.finditer(
        text, max(cue.start - _MAX_STRONG_DISTANCE, 0), cue.end + _MAX_STRONG_DISTANCE
    ):
        yield from find_password_tokens(scanned, strong.start(), strong.start() + 1)
    assignment = _ASSIGNMENT.match(scanned.folded, cue.end)
    start = assignment.end() if assignment else cue.end + 1
    if quoted := _QUOTED.match(text, start):
        if not _STATE_WORD.fullmatch(quoted[1].lower()) and (assignment or " " not in quoted[1]):
            yield Span(*quoted.span(1), "secret")
        return
    if assignment and (token := _read_token(text, start)):
        value = text[token[0] : token[1]]
        if (
            value.isdigit()
            and len(value) >= 4
            and not re.match(r" [a-z]*(?:char|digit|bit|byte)", text[token[1] : token[1] + 8])
        ):
            yield Span(*token, "secret")
            return
        if _is_plain_password(scanned, cue, token, is_label=bool(assignment["colon"])):
            yield Span(*token, "secret")
            return
    stop = _SENTENCE_END.search(text, start, start + _MAX_PASSWORD_DISTANCE)
    yield from find_password_tokens(
        scanned, cue.end, stop.start() if stop else start + _MAX_PASSWORD_DISTANCE
    )


def find_passwords_after_user_name(scanned: ScannedText, cue: Cue) -> Iterator[Span]:
    """Yield the password in a pair such as "login: admin / hunter2!"."""
    if pair := _USER_AND_PASSWORD.match(scanned.text, cue.end):
        yield from find_password_tokens(scanned, pair.end(), pair.end() + 1)


def find_password_tokens(scanned: ScannedText, start: int, end: int) -> Iterator[Span]:
    """Yield the tokens that start in the range and mix letters with digits or symbols."""
    text = scanned.text
    for match in _TOKEN.finditer(text, start, end):
        if token := _read_token(text, match.start()):
            value = text[token[0] : token[1]]
            is_code = text[token[1] : token[1] + 1] in ("(", "[") or (
                "_" in value and value.islower() and match.start() > start + 6
            )
            if (
                6 <= len(value) <= 128
                and _PASSWORD_SYMBOL.search(value)
                and not (is_code or _NOT_PASSWORD.match(value) or scanned.follows_operational_cue(token[0]))
            ):
                yield Span(*token, "secret")


def _read_token(text: str, offset: int) -> tuple[int, int] | None:
    """Return the range of the token at `offset`, without Markdown emphasis and sentence punctuation."""
    match = _TOKEN.match(text, offset, offset + 200)
    if not match:
        return None
    unprefixed = match[0].lstrip("*:=")
    value = unprefixed.rstrip(".:?").removesuffix("**")
    value = value.rstrip("!") if value.rstrip("!").isalpha() else value
    start = match.end() - len(unprefixed)
    return (start, start + len(value)) if value else None


def _is_plain_password(scanned: ScannedText, cue: Cue, token: tuple[int, int], *, is_label: bool) -> bool:
    """Whether a word of letters alone is the password, and not its state as in "the password is wrong"."""
    text = scanned.text
    value = text[token[0] : token[1]]
    is_mixed_case = bool(re.fullmatch(r"\w*[a-z]\w*", value) and re.search(r"(?<=\w)[A-Z]", value))
    if len(value) < 5 or not (value.isalpha() or is_mixed_case) or _STATE_WORD.fullmatch(value.lower()):
        return False
    if (
        text[token[1] : token[1] + 1] in ("(", "[")
        or "=" in text[cue.end : token[0]]
        or "pass" in value.lower()
    ):
        return False
    language = detect_language(text, token[0])
    word = look_up_word(value, language)
    if not word.is_in_dictionary:
        return True
    ends_clause = text[token[1] : token[1] + 1] in ".,!\n"
    is_owned = scanned.words[max(cue.start - 4, 0) : cue.start].endswith("my ")
    return language == "en" and ends_clause and (is_owned or (is_label and text[cue.start].isupper()))


def find_answers_after_cue(scanned: ScannedText, cue: Cue) -> Iterator[Span]:
    folded = scanned.folded
    answer_word = _ANSWER_WORD.search(folded, cue.end, cue.end + 120)
    if (answered := folded.find(" answered ", cue.end, cue.end + 120)) >= 0:
        yield from filter(None, [match_answer(scanned, answered + len(" answered "))])
    for offset in ([answer_word.end()] if answer_word else []) + [cue.end]:
        assignment = _ASSIGNMENT.match(folded, offset + (folded[offset : offset + 1] == ")"))
        span = match_answer(scanned, assignment.end()) if assignment else None
        if (
            not assignment
            and folded.endswith("name", 0, offset)
            and (word := _PROPER_NOUN.match(scanned.text, offset))
        ):
            span = Span(*word.span(1), "code")
        if not span or scanned.text[span.end : span.end + 1] == "?":
            continue
        if not scanned.get_cues_between(span.start, span.end, "answer"):
            yield span
            return


def match_answer(scanned: ScannedText, offset: int) -> Span | None:
    text = scanned.text
    if quoted := _QUOTED.match(text, offset):
        return None if quoted[1].endswith("?") else Span(*quoted.span(1), "code")
    match = _ANSWER_TEXT.match(text, offset)
    if not match or len(words := match[0].split()) > 4:
        return None
    language = detect_language(text, offset)
    if words[0].islower() and (
        _STATE_WORD.fullmatch(words[0]) or look_up_word(words[0], language).is_function_word
    ):
        return None
    return Span(*match.span(), "code")


def find_link_tokens(scanned: ScannedText) -> Iterator[Span]:
    """Yield the tokens of reset and sign-in links. The host and path stay, since a replay matches on them."""
    for url in _URL.finditer(scanned.text):
        reset_word = _RESET_WORD.search(scanned.folded, *url.span())
        if reset_word or scanned.get_cues_between(url.start() - 60, url.start(), "link", "secret"):
            for token in _URL_TOKEN.finditer(
                scanned.text, max(url.start(1), reset_word.end() if reset_word else 0), url.end()
            ):
                if not re.fullmatch(
                    r"[A-Z]{1,6}-[0-9-]+|(?:[a-z]+[-_.])*[a-z]*[0-9]{0,2}(?:[-_.][a-z]+)*|[0-9]+"
                    r"(?:-[A-Za-z]+)+|[0-9.-]{1,10}(?<=[.-]..)",
                    token[0],
                ):
                    yield Span(*token.span(), "link", False)
