"""The in-memory state around one tool call: what a framework injected, and what the tool's code changed."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections import Counter
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from .channel import Message
from .project import is_project_file
from .snapshots import Checkpoint, Path, Snapshot, find_changes
from .state_summary import StateSummary

_IMMUTABLE = (str, int, float, bool, type(None))
_MAX_REPORTED_PATH_COUNT = 5
_MAX_CHANGED_PATH_COUNT = 200
_MIN_CHARGED_COST = 64 << 10  # A cheaper checkpoint is always complete.
_MAX_TOTAL_COST = 32 << 20  # For one tool and one variable. Later checkpoints are sampled.

_changed_paths: set[Path] = set()  # Within injected state, by any call so far.
_total_costs: Counter[tuple[int, str]] = Counter()  # By id of the tool's code, and variable name.
_running: weakref.WeakSet[CallState] = weakref.WeakSet()


class CallState:
    """`injected` and `arguments` map names to values. `function` is the tool's function or bound method."""

    def __init__(
        self, function: Any = None, arguments: Any = None, injected: dict[str, Any] | None = None
    ) -> None:
        self._function, self._injected = function, injected or {}
        self._arguments = arguments if isinstance(arguments, dict) else {}
        self._before: dict[str, Snapshot] = {}
        self._checkpoints: dict[str, Checkpoint] = {}
        self._sampled_names: set[str] = set()
        self._sample_keys: list[Any] = []

    def describe_injected(self) -> Message:
        """Return the fields to add to the call's question."""
        if not self._injected:
            return {}
        self._before = self._copy_injected()
        for other in list(_running):  # A concurrent call may have changed the state already.
            for name, value in self._injected.items():
                if other._injected.get(name) is value and name in other._before:
                    _add_changes(
                        list(find_changes(other._before[name].data, self._before[name].data, (name,)))
                    )
        summary = StateSummary(_changed_paths)
        return {"injected": {name: summary.summarize(s.data, (name,)) for name, s in self._before.items()}}

    def begin(self, encoded_arguments: Any) -> None:
        """The scalars in `encoded_arguments` are the keys at which a sampled dict is compared."""
        values = encoded_arguments.values() if isinstance(encoded_arguments, dict) else [encoded_arguments]
        self._sample_keys = [value for value in values if type(value) in (str, int)]
        roots, code_id = self._list_roots(), id(getattr(self._function, "__code__", None))
        self._sampled_names = {name for name in roots if _total_costs[code_id, name] > _MAX_TOTAL_COST}
        self._checkpoints = self._create_checkpoints(roots)
        for name, checkpoint in self._checkpoints.items():
            if checkpoint.cost >= _MIN_CHARGED_COST:
                _total_costs[code_id, name] += 2 * checkpoint.cost  # `end` creates the second checkpoint.
        if self._injected:
            _running.add(self)

    def end(self) -> Message:
        """Return the fields to add to the call's report."""
        _running.discard(self)
        injected, checkpoints = self._copy_injected(), self._create_checkpoints(self._list_roots())
        paths: list[Path] = []
        for name, snapshot in injected.items():
            paths += find_changes(self._before[name].data, snapshot.data, (name,))
        _add_changes(paths)
        for name, checkpoint in checkpoints.items():
            earlier = self._checkpoints.get(name)
            paths += earlier.list_changes(checkpoint, (name,)) if earlier else [(name,)]
        report = {
            "changed": list(dict.fromkeys(".".join(path[:3]) for path in paths))[:_MAX_REPORTED_PATH_COUNT],
            "oversized": [
                name for copies in (injected, checkpoints) for name in copies if copies[name].is_partial
            ],
        }
        return {key: value for key, value in report.items() if value}

    def _copy_injected(self) -> dict[str, Snapshot]:
        return {name: Snapshot(value, reads_library_data=True) for name, value in self._injected.items()}

    def _list_roots(self) -> dict[str, Any]:
        mutable = {name: value for name, value in self._arguments.items() if type(value) not in _IMMUTABLE}
        roots = {**_list_variables(self._function), **mutable}
        return {name: value for name, value in roots.items() if name not in self._injected}

    def _create_checkpoints(self, roots: dict[str, Any]) -> dict[str, Checkpoint]:
        return {
            name: Checkpoint(value, self._sample_keys if name in self._sampled_names else None)
            for name, value in roots.items()
        }


def _add_changes(paths: list[Path]) -> None:
    is_full = len(_changed_paths) + len(paths) > _MAX_CHANGED_PATH_COUNT
    _changed_paths.update(path[:2] if is_full else path for path in paths)


@functools.lru_cache(maxsize=1024)
def list_names(code: CodeType) -> frozenset[str]:
    """Return the global and attribute names that `code` and its nested functions use."""
    nested = (list_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return frozenset(code.co_names).union(*nested)


def _list_variables(function: Any) -> dict[str, Any]:
    """Return the `self`, closure variables and globals that the agent's own `function` names."""
    variables: dict[str, Any] = {}
    if isinstance(function, MethodType):
        variables["self"], function = function.__self__, function.__func__
    function = inspect.unwrap(function) if function else None
    if not isinstance(function, FunctionType) or not is_project_file(function.__code__.co_filename):
        return variables
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):  # The variable is not assigned yet.
            variables[name] = cell.cell_contents
    names = sorted(list_names(function.__code__))
    for name in names:
        if name not in function.__globals__:
            continue
        value = function.__globals__[name]
        if type(value) is ModuleType and is_project_file(vars(value).get("__file__") or ""):
            variables.update({f"{name}.{key}": vars(value)[key] for key in names if key in vars(value)})
        else:
            variables[name] = value
    return {name: value for name, value in variables.items() if type(value) not in (FunctionType, ModuleType)}
