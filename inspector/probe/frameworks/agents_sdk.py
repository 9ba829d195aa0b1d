"""The OpenAI Agents SDK."""

from __future__ import annotations

import functools
import inspect
import json
from typing import Any, Callable

from ..call_state import CallState
from ..calls import Call, framework_tools, steering_tools
from ..imports import after_import

CLAIMS: dict[str, Callable[[Any], None]] = {
    "agents.handoffs:Handoff": lambda handoff: steering_tools.add(handoff.tool_name)
}


def install() -> None:
    after_import("agents.tool", _hook)


def _hook(module: Any) -> None:
    post_init = module.FunctionTool.__post_init__

    @functools.wraps(post_init)
    def post_init_and_hook(tool: Any) -> None:
        post_init(tool)
        framework_tools.add(tool.name)
        # Inside the SDK's error handler where it has one, so that an exception is recorded as itself.
        inner = hasattr(tool.on_invoke_tool, "_invoke_tool_impl")
        owner, field = (tool.on_invoke_tool, "_invoke_tool_impl") if inner else (tool, "on_invoke_tool")
        invoke, function = getattr(owner, field), getattr(tool, "__wrapped__", None)
        setattr(owner, field, _hooked(tool.name, getattr(invoke, "unhooked", invoke), function))

    module.FunctionTool.__post_init__ = post_init_and_hook


def _takes_context(function: Any) -> bool:
    """The SDK passes its context to a first parameter that is annotated with a context wrapper."""
    parameters = inspect.signature(function).parameters.values()
    return any("Context" in str(parameter.annotation) for parameter in list(parameters)[:1])


def _hooked(name: str, invoke: Any, function: Any) -> Any:
    """`function` is None for a FunctionTool that was built by hand, whose `invoke` gets the context."""
    takes_context = function is None or _takes_context(function)

    @functools.wraps(invoke)
    async def invoke_at_boundary(context: Any, text: str) -> Any:
        try:
            arguments = json.loads(text or "{}")
        except ValueError:
            arguments = text
        call = Call("tool", name, arguments, call_id=getattr(context, "tool_call_id", ""))
        injected = {"context": getattr(context, "context", None)} if takes_context else {}
        call.state = CallState(function or invoke, injected=injected)
        return await call.run_async(lambda: invoke(context, text))

    invoke_at_boundary.unhooked = invoke  # type: ignore[attr-defined]
    return invoke_at_boundary
