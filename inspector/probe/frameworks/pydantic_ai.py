"""Pydantic AI."""

from __future__ import annotations

import functools
from typing import Any, Callable

from .. import channel
from ..call_state import CallState
from ..calls import Call, framework_tools, steering_tools
from ..functions import FunctionCall
from ..imports import after_import


def _note_definition(definition: Any) -> None:
    if definition.kind == "output":
        steering_tools.add(definition.name)


CLAIMS: dict[str, Callable[[Any], None]] = {
    "pydantic_ai.tools:Tool": lambda tool: framework_tools.add(tool.name),
    "pydantic_ai.tools:ToolDefinition": _note_definition,
}


def install() -> None:
    after_import("pydantic_ai.toolsets.function", _hook)
    after_import("pydantic_ai._output", _hook_outputs)


def _hook(module: Any) -> None:
    call_tool = module.FunctionToolset.call_tool

    @functools.wraps(call_tool)
    async def call_at_boundary(toolset: Any, name: str, tool_args: Any, ctx: Any, tool: Any) -> Any:
        call = Call("tool", name, tool_args, call_id=ctx.tool_call_id or "")
        declared = toolset.tools.get(getattr(tool, "original_name", None) or name)
        injected = {"deps": ctx.deps} if getattr(declared, "takes_ctx", True) else {}
        call.state = CallState(getattr(declared, "function", None), injected=injected)
        return await call.run_async(lambda: call_tool(toolset, name, tool_args, ctx, tool))

    module.FunctionToolset.call_tool = call_at_boundary


class _OutputSchema:
    """Wraps an output function's FunctionSchema, so that the boundary lies inside the retry handling."""

    def __init__(self, schema: Any) -> None:
        self._schema = schema

    def __getattr__(self, name: str) -> Any:
        return getattr(self._schema, name)

    async def call(self, arguments: Any, ctx: Any) -> Any:
        schema = self._schema
        if getattr(ctx, "partial_output", False):  # Timing decides how often a stream makes these calls.
            if channel.attached():
                channel.tell({"t": "partial_output", "name": _get_name(schema.function)})
            return await schema.call(arguments, ctx)
        call = _create_output_call(schema.function, arguments, {"deps": ctx.deps} if schema.takes_ctx else {})
        return await call.run_async(lambda: schema.call(arguments, ctx))


def _get_name(function: Any) -> str:
    return str(getattr(getattr(function, "func", function), "__name__", type(function).__name__))


def _create_output_call(function: Any, arguments: Any, injected: dict[str, Any]) -> Call:
    call = FunctionCall("tool", _get_name(function), arguments, is_output_function=True)
    call.function, call.state = function, CallState(function, injected=injected)
    return call


def _hook_outputs(module: Any) -> None:
    # The second name is that of earlier versions.
    for name in vars(module).keys() & {"execute_output_function", "execute_traced_output_function"}:
        setattr(module, name, _wrap_output_executor(getattr(module, name)))
    if execute_action := getattr(module, "execute_choice_action", None):

        async def execute_action_at_boundary(action: Any) -> Any:
            arguments = {**dict(enumerate(getattr(action, "args", ()))), **getattr(action, "keywords", {})}
            return await _create_output_call(action, arguments, {}).run_async(lambda: execute_action(action))

        module.execute_choice_action = execute_action_at_boundary


def _wrap_output_executor(execute: Any) -> Any:
    @functools.wraps(execute)
    async def execute_at_boundary(function_schema: Any, *args: Any, **kwargs: Any) -> Any:
        return await execute(_OutputSchema(function_schema), *args, **kwargs)

    return execute_at_boundary
