"""The forms in which a case leaves."""

from collections.abc import Sequence
from enum import StrEnum
from functools import partial
from itertools import chain
from pathlib import Path

from inspector.export.cases import Case, redact_cases
from inspector.host.errors import ThawpointError
from inspector.host.output import replace_file
from inspector.host.output_rules import RecordingExistsError, check_output
from inspector.host.progress import Progress, never_back
from inspector.replay.agent_files import list_agent_files
from inspector.replay.profile import Profile
from inspector.trace.redaction.redactor import Redactor


class Form(StrEnum):
    CASE = "case"
    HTML = "html"
    MARKDOWN = "markdown"
    OTLP = "otlp"
    PYTEST = "pytest"


def export(
    cases: Sequence[Case],
    form: Form,
    path: Path,
    redactor: Redactor,
    *,
    profile: Profile | None = None,
    inputs: Sequence[Path] = (),
    force: bool = False,
    progress: Progress = lambda _: None,
) -> list[Path]:
    """Return the files written. `inputs` and `force` are as for `check_output`, and the files of `profile`
    are inputs too. `force` covers `path` alone, not the files beside a test.
    `progress` may raise Cancelled.
    """

    def check(output: Path) -> None:
        check_output(
            output,
            chain(inputs, list_agent_files(profile, output) if profile else ()),
            force=force and output == path,
        )

    if form is Form.PYTEST:
        from inspector.export import regression

        files = regression.files_for(path)
        for output in files if profile else (files.test, files.recording):
            try:
                check(output)
            except RecordingExistsError:
                if output == path:
                    raise
                raise ThawpointError(
                    f"{output} is an original recording. Choose another name for the test."
                ) from None
        (case,) = redact_cases([regression.as_test(*cases)], redactor, progress)
        return regression.write_test(case, files, profile, redactor)
    check(path)
    progress = never_back(progress)
    go_on = partial(progress, 0)
    cases = redact_cases(cases, redactor, progress, raw=form is Form.CASE)
    runs = (run for case in cases for run in case.runs)
    with replace_file(path) as file:
        if form is Form.CASE:
            from inspector.formats.thaw.writer import write_runs

            write_runs(file, runs)
        elif form is Form.OTLP:
            from inspector.export.otlp import write_otlp

            write_otlp(file, runs)
        else:
            from inspector.export.pages import html_page, markdown_page

            page = html_page if form is Form.HTML else markdown_page
            file.write(page(cases, redacted=not redactor.secrets_only, pause=go_on).encode(errors="replace"))
        go_on()
    return [path]
