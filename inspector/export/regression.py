"""Writes a case as a pytest test, with its recording beside it."""

import dataclasses
import math
import os
import re
from collections.abc import Sequence
from enum import Enum
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import jinja2
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.checks import Called, Check, NoRepeatedWrite
from inspector.analysis.review import compute_findings
from inspector.export.cases import Case
from inspector.formats.thaw.writer import write_runs
from inspector.host.file_errors import convert_write_errors
from inspector.host.folders import resources
from inspector.host.output import replace_files
from inspector.host.settings import encode_typed
from inspector.replay.profile import Profile
from inspector.trace.placeholders import PLACEHOLDER
from inspector.trace.redaction.redactor import Redactor


class Files(NamedTuple):
    test: Path
    recording: Path
    profile: Path


def files_for(path: Path) -> Files:
    """`path` is the test, or a folder for it."""
    test = path if path.suffix == ".py" else path / "test_regression.py"
    return Files(test, test.with_suffix(".recording.thaw"), test.with_suffix(".profile.json"))


def as_test(case: Case) -> Case:
    """A failure must outlast retries, or an agent could pass by trying until the recording gives way."""
    faults = [replace(fault, always=True) for fault in case.plan.faults]
    plan = replace(
        case.plan.made_safe(), faults=faults, reuse_answers=True, fork=None, model="", temperature=None
    )
    return dataclasses.replace(case, replays=(), checks=case.checks or _default_checks(case), plan=plan)


def write_test(case: Case, files: Files, profile: Profile | None, redactor: Redactor) -> list[Path]:
    """`case` has been redacted by `redactor`, and `files` have passed `check_output`."""
    recording = BytesIO()
    write_runs(recording, [case.original])
    contents = {files.test: _source(case, files).encode(), files.recording: recording.getvalue()}
    if profile:
        redactor.learn_environment(profile.environment)
        if files.test.resolve().is_relative_to(profile.folder):  # Then the two move together.
            profile = replace(profile, folder=os.path.relpath(profile.folder, files.test.resolve().parent))
        contents[files.profile] = encode_typed(redactor.value(profile))
    with convert_write_errors(files.test.parent):
        files.test.parent.mkdir(exist_ok=True)
    replace_files(contents)
    return list(contents)


def _default_checks(case: Case) -> list[Check]:
    """The run's faults must not recur. A run with none must go on doing what it did."""
    run = case.original
    faults = {
        finding.check.sentence: finding.check for finding in compute_findings(run, checks=()) if finding.check
    }
    return [*faults.values()] or [*(Called(tool) for tool in run.summary.tools), NoRepeatedWrite()]


def _source(case: Case, files: Files) -> str:
    template: jinja2.Template = jinja2.Template(
        (resources() / "templates" / "regression.py.jinja").read_text(encoding="utf-8"),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    plan = case.plan
    words = re.findall(r"[a-z0-9]+", PLACEHOLDER.sub("", case.original.header.name).lower())[:8]
    parts: dict[str, Sequence[Struct]] = {"answers": plan.answers, "faults": plan.faults, "edits": plan.edits}
    return template.render(
        name="_".join(words) or "regression",
        recording=_literal(files.recording.name),
        check_names=sorted({type(check).__name__ for check in case.checks}),
        plan_names=sorted(
            {"Answer", "Plan", *(type(part).__name__ for each in parts.values() for part in each)}
        ),
        checks=map(_literal, case.checks),
        parts={name: [_literal(part) for part in each] for name, each in parts.items()},
        ignored_fields=plan.ignored_fields and _literal(plan.ignored_fields),
    )


def _literal(value: object) -> str:
    """Python that spells a value. Text from a trace reaches the test in no other way."""
    if isinstance(value, Struct):
        stated = (
            f"{field.name}={_literal(getattr(value, field.name))}"
            for field in msgspec.structs.fields(value)
            if field.required or getattr(value, field.name) not in (field.default, {})
        )
        return f"{type(value).__name__}({', '.join(stated)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return repr(value.value if isinstance(value, Enum) else value)
