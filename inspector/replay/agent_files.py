"""Lists the files of an agent, so that no output replaces one."""

import ast
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from inspector.replay.profile import Profile


def list_agent_files(profile: Profile, output: Path) -> Iterator[Path]:
    """Yield what `profile` names, and the local modules that those import if `output` could be one."""
    directory = Path(profile.folder)
    words = [*profile.command, *profile.arguments]
    values = [word.partition("=")[2] for word in words if word.startswith("-")]
    programs = [shutil.which(word) for word in words[:1] if "\0" not in word]
    named = [
        directory / name
        for name in (profile.script, profile.interpreter, ".env", *programs, *words, *values)
        if name
    ]
    files = [path for path in named if _is_file(path)]
    yield from files
    yield from (directory / name for name in profile.state_files)
    targets = [profile.function, *(function.target for function in profile.functions.values())]
    targets += [word for option, word in pairwise(["", *words]) if option == "-m" or ":" in word]
    scripts = [path for path in files if path.suffix == ".py"]
    search_path = [directory, directory / "src", *(script.parent for script in scripts)]
    modules = [
        path
        for module in (target.partition(":")[0] for target in targets)
        for path in _find_module_files(f"{module}.__main__", search_path)
    ]
    yield from modules
    if _is_file(output) and output.resolve().suffix == ".py":
        yield from _find_imported_files([*scripts, *modules], search_path)


def _is_file(path: Path) -> bool:
    with suppress(OSError):  # A long prompt on the command line exceeds the maximum length of a name.
        return path.is_file()
    return False


def _find_module_files(module: str, search_path: list[Path]) -> Iterator[Path]:
    """Yield the files of `module` and of its parent packages."""
    parts = module.split(".")
    if not all(part.isidentifier() for part in parts):
        return
    for directory in search_path:
        for part in parts:
            yield from filter(_is_file, (directory / f"{part}.py", directory / part / "__init__.py"))
            directory /= part


def _find_imported_files(entry_points: list[Path], search_path: list[Path]) -> Iterator[Path]:
    pending, visited = list(entry_points), set(entry_points)
    while pending:
        path = pending.pop()
        yield path
        for module, level in _parse_imports(path):
            directories = list(path.parents[level - 1 : level]) if level else search_path
            imported = set(_find_module_files(module, directories)) - visited
            visited |= imported
            pending += imported


def _parse_imports(path: Path) -> Iterator[tuple[str, int]]:
    """Yield (dotted name, level of a relative import) for each import in `path`."""
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((alias.name, 0) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    parts = (node.module, alias.name.strip("*"))
                    yield ".".join(filter(None, parts)), node.level
