"""Calls of C functions through ctypes and cffi.

A function that is known to change the outside is asked about whoever calls it. What any other function does
cannot be seen, so a replay that has no seal asks when the agent's own code calls one.
"""

from __future__ import annotations

import functools
import os
import sys

from ..calls import parent_id
from ..project import is_project_file
from .gate import CONNECTION, FILE_WRITE, NATIVE_CALL, SUBPROCESS, Gate, calling_frame, replace
from .network import is_sealed, text_of
from .redirects import WRITING
from .shadow import Shadow, resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .gate import Function, Listeners

_FUNCTIONS_BY_EFFECT = {
    CONNECTION: "connect sendto sendmsg curl_easy_perform curl_multi_perform",
    SUBPROCESS: """system popen fork execl execlp execle execv execvp execve posix_spawn posix_spawnp kill
        killpg _popen _wsystem WinExec CreateProcessA CreateProcessW ShellExecuteA ShellExecuteW""",
    FILE_WRITE: """open open64 openat openat64 fopen fopen64 freopen creat creat64 truncate truncate64 unlink
        unlinkat remove rename renameat renameat2 mkdir mkdirat rmdir chmod fchmodat chown link linkat symlink
        symlinkat DeleteFileA DeleteFileW MoveFileA MoveFileW MoveFileExA MoveFileExW CopyFileA CopyFileW""",
}
_EFFECTS = {name: effect for effect, names in _FUNCTIONS_BY_EFFECT.items() for name in names.split()}
_OPEN_FLAGS_INDEX = {"open": 1, "open64": 1, "openat": 2, "openat64": 2}
_C_RUNTIME_NAMES = ("libc.", "libSystem.", "msvcrt", "ucrtbase", "kernel32")
# Functions of the C runtime that only compute, allocate, read or print.
_PURE_PREFIXES = ("get", "Get", "str", "wcs", "mem", "is", "ato", "malloc", "Py")
_PURE_NAMES = frozenset(
    """abs calloc close fclose fflush fgets fread free labs printf puts qsort rand read realloc snprintf
    sprintf srand sscanf sysconf time tolower toupper""".split()  # noqa: SIM905
)


def install_hooks(gate: Gate, shadow: Shadow) -> Listeners:
    calls = _NativeCalls(gate, shadow)
    replace("ctypes:CDLL.__getitem__", calls.wrap_lookup)
    gate.guard("cffi.api:FFI.dlopen", NATIVE_CALL, calls.describe_cffi_library)
    return {"ctypes.dlsym": calls.check_prototype}


class _NativeCalls:
    def __init__(self, gate: Gate, shadow: Shadow) -> None:
        self._gate = gate
        self._shadow = shadow
        self._permitted_libraries: set[tuple[int | None, str]] = set()  # With the id of the call that asked.

    def wrap_lookup(self, look_up: Function) -> Function:
        @functools.wraps(look_up)
        def look_up_guarded(library: Any, name: Any) -> Any:
            function = look_up(library, name)
            if name not in _EFFECTS and not self._is_opaque(library, name):
                return function
            base: Any = type(function)

            def call(pointer: Any, *arguments: Any) -> Any:
                self._check_call(library, name, arguments)
                return base.__call__(pointer, *arguments)

            attributes = {"_flags_": base._flags_, "_restype_": base._restype_, "__call__": call}
            guarded = type(base)(base.__name__, (base,), attributes)((name, library))
            guarded.__name__ = str(name)
            return guarded

        return look_up_guarded

    def check_prototype(self, library: Any, name: Any) -> None:
        """`CFUNCTYPE(...)((name, library))` bypasses `CDLL.__getitem__`, so its lookup counts as the call."""
        caller = sys._getframe(2)  # Below this method is the audit hook.
        if _is_project_frame(caller) and (name in _EFFECTS or self._is_opaque(library, name)):
            self._check_call(library, name, None)

    def describe_cffi_library(
        self, _ffi: object, name: object = None, *_: object, **__: object
    ) -> str | None:
        return f"load {name or 'the C library'} through cffi" if self._is_unsealed_project_code() else None

    def _is_opaque(self, library: Any, name: Any) -> bool:
        if not self._is_unsealed_project_code():
            return False
        file_name = os.path.basename(str(getattr(library, "_name", None) or "libc."))
        is_pure = str(name).startswith(_PURE_PREFIXES) or name in _PURE_NAMES
        return not file_name.startswith("libm.") and not (file_name.startswith(_C_RUNTIME_NAMES) and is_pure)

    def _is_unsealed_project_code(self) -> bool:
        if not self._shadow.scratch or is_sealed():
            return False
        return _is_project_frame(calling_frame("ctypes", "contextlib"))

    def _check_call(self, library: Any, name: Any, arguments: tuple[Any, ...] | None) -> None:
        """Ask before the call. `arguments` is None where they are not known."""
        effect = _EFFECTS.get(name, NATIVE_CALL)
        values = [getattr(argument, "value", argument) for argument in arguments or ()]
        texts = [text_of(value) for value in values if isinstance(value, (str, bytes))]
        if (
            effect == FILE_WRITE
            and arguments is not None
            and self._is_harmless_file_call(name, values, texts)
        ):
            return
        library_name = getattr(library, "_name", None) or "the C library"
        if effect == NATIVE_CALL and (parent_id(), library_name) in self._permitted_libraries:
            return
        self._gate.ask(effect, f"{name}({', '.join(map(repr, texts))}) in {library_name} through ctypes")
        if effect == NATIVE_CALL:
            self._permitted_libraries.add((parent_id(), library_name))

    def _is_harmless_file_call(self, name: str, values: list[Any], texts: list[str]) -> bool:
        if name in _OPEN_FLAGS_INDEX:
            flags = values[_OPEN_FLAGS_INDEX[name] : _OPEN_FLAGS_INDEX[name] + 1]
            if flags and isinstance(flags[0], int) and not flags[0] & WRITING:
                return True
        elif name in ("fopen", "fopen64", "freopen") and len(texts) == 2:
            if texts[1].startswith("r") and "+" not in texts[1]:
                return True
            texts = texts[:1]
        return bool(texts) and all(self._shadow.is_private(resolve(path)) for path in texts)


def _is_project_frame(frame: Any) -> bool:
    return (
        is_project_file(frame.f_globals.get("__file__") or "")
        or frame.f_globals.get("__name__") == "__main__"
    )
