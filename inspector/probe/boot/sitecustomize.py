"""Python imports this before the agent, because its folder is first on PYTHONPATH."""

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

PACKAGE = "thawpoint_probe"
FAILED = 125


def _load(spec: "ModuleSpec | None") -> None:
    if spec and spec.loader:
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


def _boot() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    entries = os.environ["PYTHONPATH"].split(os.pathsep)  # A launcher may have put its own entries first.
    os.environ["PYTHONPATH"] = os.pathsep.join(entry for entry in entries if entry != here)
    if not os.environ["PYTHONPATH"]:
        del os.environ["PYTHONPATH"]
    _load(importlib.util.spec_from_file_location(PACKAGE, os.path.join(os.path.dirname(here), "__init__.py")))
    importlib.import_module(PACKAGE + ".start").start()
    _load(PathFinder.find_spec("sitecustomize"))  # The one that this file hides.


if __name__ == "sitecustomize":
    try:
        _boot()
    except BaseException as error:  # Python would only warn, and run the agent unwatched.
        print(f"The probe could not start: {error!r}", file=sys.stderr, flush=True)
        os._exit(FAILED)
