"""Keeping a replayed agent away from the world, and never leaving it running."""

import os
import sys
from functools import cache
from pathlib import Path

from inspector.host.errors import ThawpointError
from inspector.host.temporary import get_temporary_root

_BOOT = (
    "import os, sys; sys.path += sys.argv.pop(1).split(os.pathsep);"
    "from inspector.replay.warden import main; main(sys.argv[1:])"
)
_INSIDE_A_BOUNDARY = "Name the function that does this in the profile, so that it can be frozen"
_KEEP_A_COPY = (
    "If the {0} is the agent's own, add it to the profile's state files, and replays will use a copy. "
    "Otherwise name the function that writes it in the profile, so that it can be frozen"
)
_REMEDIES = {"file write": _KEEP_A_COPY.format("file"), "database write": _KEEP_A_COPY.format("SQLite file")}


@cache
def seal_available() -> bool:
    if sys.platform != "linux":
        return False
    from inspector.replay.warden import landlock, seccomp

    return seccomp.is_supported() and landlock.version() > 0


def confined(command: list[str], scratch: Path, *, sealed: bool) -> list[str]:
    """`command` under a warden, which ends its whole process tree on SIGTERM or when this process dies."""
    if sealed and not seal_available():
        raise ThawpointError("This computer cannot seal a replay: that needs Linux with Landlock.")
    order = [str(os.getpid()), "sealed" if sealed else "open", str(scratch), *command]
    # Isolated, so that the agent's PYTHONPATH, which holds the probe, means nothing to the warden.
    places = [str(Path(__file__).parents[2]), *(place for place in sys.path if Path(place).is_absolute())]
    return [sys.executable, "-I", "-S", "-c", _BOOT, os.pathsep.join(places), *order]


def scratch_environment(scratch: Path) -> dict[str, str]:
    """Variables that send temporary files to scratch, and keep launchers from updating anything."""
    temporary = scratch / "tmp"
    temporary.mkdir(parents=True, exist_ok=True)
    # tiktoken keeps its vocabularies among the temporary files, and would download them again.
    vocabularies = os.environ.get("DATA_GYM_CACHE_DIR", str(Path(get_temporary_root(), "data-gym-cache")))
    return {
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP", "SQLITE_TMPDIR"), str(temporary)),
        "DATA_GYM_CACHE_DIR": vocabularies,
        "PYTHONDONTWRITEBYTECODE": "1",
        "UV_CACHE_DIR": str(scratch / "uv"),
        "UV_NO_SYNC": "1",
    }


def advice(effect: str, sealed: bool) -> str:
    """What to do about a blocked attempt."""
    remedy = _REMEDIES.get(effect, _INSIDE_A_BOUNDARY)
    unseal = " and lift the seal" if sealed else ""
    approve = "; you will be asked to approve it" if effect.endswith("write") else ""
    return f"{remedy}. To let it really happen, make that boundary live{unseal}{approve}."
