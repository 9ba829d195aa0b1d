"""Detects e-mail addresses."""

from collections.abc import Iterator

from inspector.trace.redaction.lazy_pattern import compile_lazily
from inspector.trace.redaction.scanning import UNSPACED, Span

_LETTER = rf"[^\W{UNSPACED}]"
_MAILBOX = compile_lazily(rf"(?:\b[oOdD]'|{_LETTER})(?:\b[oOdD]'|{_LETTER}|[.+-])*\Z")
_DOMAIN = compile_lazily(
    rf"@(?:(?:{_LETTER}|-){{1,63}}\.){{1,8}}(?:xn--[a-z0-9]+|[^\W\d_{UNSPACED}]{{2,24}})"
)
_LONGEST_MAILBOX = 64
_FILE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".js", ".css")  # As in logo@2x.png.

# "ada at example dot com" and "ada [at] example.com".
_DISGUISED = compile_lazily(
    r"(?<![\w.+-])[\w.+-]{1,64}(?: dot \w{1,30}){0,2}"
    r"(?: ?[(\[]at[)\]] ?[\w-]{1,63}(?:(?:\.| dot | ?[(\[]dot[)\]] ?)[a-z]{2,24}){1,3}"
    r"| at [\w-]{1,63}(?: dot [a-z]{2,24}){1,3})\b"
)


def find_emails(text: str) -> Iterator[Span]:
    for domain in _DOMAIN.finditer(text) if "@" in text else ():
        mailbox = _MAILBOX.search(text, max(domain.start() - _LONGEST_MAILBOX, 0), domain.start())
        # git@ begins a repository's address.
        if mailbox and mailbox[0] != "git" and not domain[0].endswith(_FILE_ENDINGS):
            yield Span(mailbox.start(), domain.end(), "email")
    if " dot " in text or "[at]" in text or "(at)" in text:
        yield from (Span(*match.span(), "email") for match in _DISGUISED.finditer(text))
