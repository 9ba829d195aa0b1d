"""A case as a web page or as Markdown. A trace's text stays text in both."""

import re
from collections.abc import Callable, Sequence

import jinja2

from inspector.export import report
from inspector.export.cases import Case
from inspector.export.notices import describe_redaction
from inspector.host.folders import resources
from inspector.trace.exact_json import Json, as_text, unwrap

_MARKUP = re.compile(r"[\\`*\[\]<>#|~&@$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LIST_OPENING = re.compile(r"^(\d*)([-+=.)])(?=[-= ]|$)")
_ESCAPED_PUNCTUATION = re.compile(r"\\([^\w\s]|_)")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def html_page(cases: Sequence[Case], *, redacted: bool, pause: Callable[[], None] = lambda: None) -> str:
    return _render("report.html", cases, redacted, pause)


def markdown_page(cases: Sequence[Case], *, redacted: bool, pause: Callable[[], None] = lambda: None) -> str:
    return _render("summary.md", cases, redacted, pause)


def unescape_markdown(text: str) -> str:
    """Remove the backslash escapes that `markdown_page` adds to prose."""
    return _ESCAPED_PUNCTUATION.sub(r"\1", text)


def _render(template: str, cases: Sequence[Case], redacted: bool, pause: Callable[[], None]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources() / "templates"),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "shown": report.shown,
        "brief": _brief,
        "words": _words,
        "code": _code,
        "fenced": _fenced,
    }
    told = [(case, [report.RunReport(run, case, pause) for run in case.runs]) for case in cases]
    page = environment.get_template(template).render(
        cases=told, redaction_notice=describe_redaction(redacted), limits=report
    )
    return _CONTROLS.sub("", page)


def _words(text: str) -> str:
    """One line of Markdown that links, loads and mentions nothing."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(_CONTROLS.sub("", text).split()))
    return _LIST_OPENING.sub(r"\1\\\2", escaped)


def _brief(value: Json, longest: int = 100) -> str:
    text = "" if value is None else " ".join(_CONTROLS.sub("", as_text(unwrap(value))).split())
    return text[:longest] + "…" * (len(text) > longest)


def _code(value: Json, longest: int) -> str:
    text = _brief(value, longest)
    ticks, room = _ticks(text, 1), " " * ("`" in text or not text)
    return f"{ticks}{room}{text}{room}{ticks}"


def _fenced(text: str) -> str:
    text = _CONTROLS.sub("", text).strip()
    return f"{_ticks(text, 3)}\n{text}\n{_ticks(text, 3)}"


def _ticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
