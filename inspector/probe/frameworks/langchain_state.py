"""What LangChain and LangGraph give a tool besides the model's arguments."""

from __future__ import annotations

import inspect
from types import FunctionType, MethodType
from typing import Any

from ..call_state import list_names

_INTERNAL_PREFIXES = ("__", "checkpoint_", "langgraph_", "ls_", "lc_")
_INTERNAL_PARAMETERS = ("run_manager", "callbacks", "config")
_CONFIG_GETTERS = {"get_config", "ensure_config"}


def get_tool_function(tool: Any) -> Any:
    """Return the decorated function, or the method that a subclass of BaseTool implements."""
    return getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run


def collect_injected(
    tool: Any, hidden_arguments: dict[str, Any], config: Any, call_id: str
) -> dict[str, Any]:
    """Return the injected values that `tool` can read, by name. `config` is its RunnableConfig or None."""
    function, config = get_tool_function(tool), config or {}
    configurable = config.get("configurable") or {}
    names = _list_used_names(function)
    config_parameters = _list_config_parameters(function)
    skipped = {*_INTERNAL_PARAMETERS, *config_parameters}
    reads_config = bool(config_parameters) or not names.isdisjoint(_CONFIG_GETTERS)
    injected: dict[str, Any] = {}
    for name, value in hidden_arguments.items():
        if any(cls.__name__ == "ToolRuntime" for cls in type(value).__mro__):
            injected.update(state=value.state, context=value.context)
            reads_config = True
        elif name not in skipped and not _is_call_id(value, call_id):
            injected[name] = value
    if "get_runtime" in names:
        injected["context"] = getattr(configurable.get("__pregel_runtime"), "context", None)
    if reads_config:
        injected["config"] = {
            key: {
                name: value
                for name, value in (config.get(key) or {}).items()
                if not str(name).startswith(_INTERNAL_PREFIXES)
            }
            for key in ("configurable", "metadata")
        }
    if (resume := _get_resume_value(configurable.get("__pregel_scratchpad"))) is not None:
        injected["resume"] = resume
    return injected


def _get_resume_value(scratchpad: Any) -> Any:
    """Return the latest answer to `interrupt()`. A frozen tool does not store the earlier ones."""
    if scratchpad is None:
        return None
    pending = scratchpad.get_null_resume(False)
    return pending if pending is not None or not scratchpad.resume else scratchpad.resume[-1]


def _list_used_names(function: Any) -> frozenset[str]:
    function = inspect.unwrap(function.__func__ if isinstance(function, MethodType) else function)
    return list_names(function.__code__) if isinstance(function, FunctionType) else frozenset()


def _list_config_parameters(function: Any) -> list[str]:
    annotations = getattr(function, "__annotations__", {})
    return [name for name, annotation in annotations.items() if "RunnableConfig" in str(annotation)]


def _is_call_id(value: Any, call_id: str) -> bool:
    return type(value) is str and value == call_id
