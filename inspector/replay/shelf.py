"""The replays that the user has made, each a .thaw file whose name says which run it replays."""

import hashlib
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from inspector.host.errors import ThawpointError
from inspector.host.folders import data_folder
from inspector.host.output import write_output
from inspector.trace.runs import RunSummary
from inspector.trace.source import Run


def new_path(original: RunSummary) -> Path:
    return data_folder("replays") / f"{_key(original)}-{time.time_ns()}.thaw"


def paths_for(originals: Iterable[RunSummary]) -> list[Path]:
    """Oldest first. No file is opened."""
    paths = sorted(data_folder("replays").glob("*.thaw"))
    keys = set(map(_key, originals)) if paths else set()
    return [path for path in paths if path.name.partition("-")[0] in keys]


def read_replays(paths: Iterable[Path]) -> dict[Path, Run]:
    """A file that has become unreadable is passed over, and left where it is."""
    found = {}
    for path in paths:
        with suppress(ThawpointError):
            found[path] = read_run(path)
    return found


def read_run(path: Path) -> Run:
    from inspector.formats.thaw.reader import ThawSource  # Most runs have no replay to pay for it.

    source = ThawSource(path)
    if not source.summaries:
        source.close()
        raise ThawpointError(f"{path} holds no run.")
    return source.run(next(reversed(source.summaries)))


def copy(path: Path, destination: Path) -> Run:
    with write_output(destination, [path]) as file, path.open("rb") as replay:
        shutil.copyfileobj(replay, file)
    return read_run(destination)


def delete(run: Run) -> None:
    from inspector.formats.thaw.reader import ThawSource

    source = run.source
    if isinstance(source, ThawSource) and source.path.parent == data_folder("replays"):
        source.close()
        try:
            source.path.unlink(missing_ok=True)
        except OSError as error:
            raise ThawpointError(f"{source.path} cannot be deleted: {error.strerror}.") from error


def _key(original: RunSummary) -> str:
    """Ids such as `run-1` recur from file to file, and a file may be moved or imported."""
    return hashlib.sha256(f"{original.id}\n{original.start}".encode(errors="replace")).hexdigest()[:20]
