"""Reads a launcher's command line and shell script, to predict whether it starts a Python with the probe."""

import re
from pathlib import Path

_PYTHON_LAUNCHER = re.compile(
    r"(?<![\w.-])(?:(?:python|pypy)[\d.]*[tw]?|py|uvx?|poetry|pipenv|pdm|hatch|rye|pixi|pipx|conda|mamba"
    r"|micromamba|uvicorn|gunicorn|flask)(?:\.exe)?(?![\w./-])|\.py\b|\$\{?\w*PYTHON(?![A-Z])\w*"
)
_SHELL = re.compile(r"(?:ba|da|z|k|fi)?sh|env|cmd|pwsh|powershell|nice|nohup|time|timeout|stdbuf|xvfb-run")
_SCRIPT_SUFFIXES = (".sh", ".bat", ".cmd", ".ps1")
# Other runtimes, and commands or options that drop the probe's variables or descriptors.
_WITHOUT_PROBE = re.compile(
    r"(?<![\w.-])(?:node|npm|npx|pnpm|yarn|deno|bun|java|ruby|dotnet|php|docker|podman|kubectl|ssh|sudo)"
    r"(?![\w./-])|\benv[ \t]+-i\b|\bunset[ \t]+PYTHONPATH\b|\bPYTHONPATH=(?!\S{0,500}?[$%]\{?PYTHONPATH)"
    r"|python[\d.]*[\"']?(?:[ \t]+-[a-zA-Z]+){0,5}?[ \t]+-[A-VYZabd-ln-z]{0,9}[IES]"
)
_COMMENT = re.compile(r"(?:^|\s)#(?!!).*")
_MAX_SCRIPT_LENGTH = 100_000


def names_python(command: list[str], directory: str) -> bool:
    """Return True for a Python launcher, or a shell whose script names one and no other runtime."""
    program = Path(command[0])
    text = " ".join([program.name, *command[1:]])
    if _SHELL.fullmatch(program.stem):
        for argument in command[1:]:
            text += "\n" + _read_script(Path(directory, argument))
    elif not _PYTHON_LAUNCHER.fullmatch(program.name):
        if not (text := _read_script(program)):
            return False
        if not (text.startswith("#!") or program.suffix in _SCRIPT_SUFFIXES):
            return False
    return bool(_PYTHON_LAUNCHER.search(text)) and not _WITHOUT_PROBE.search(text)


def _read_script(path: Path) -> str:
    """Return the text of `path` without comments. Empty for a binary, Python source or a missing file."""
    try:
        if path.suffix == ".py" or not path.is_file():
            return ""
        with path.open("rb") as file:
            data = file.read(_MAX_SCRIPT_LENGTH)
    except (OSError, ValueError):  # Most arguments name no file.
        return ""
    return "" if b"\0" in data else _COMMENT.sub("", data.decode(errors="replace"))
