"""LangChain and LangGraph: tools, retrievers and prompt templates."""

from __future__ import annotations

import functools
import inspect
import sys
from contextvars import ContextVar
from typing import Any, Callable

from .. import channel
from ..call_state import CallState
from ..calls import Call, framework_tools, parent_id
from ..imports import after_import
from ..values import encode
from .langchain_state import collect_injected, get_tool_function

CLAIMS: dict[str, Callable[[Any], None]] = {
    "langchain_core.tools.base:BaseTool": lambda tool: framework_tools.add(tool.name)
}

# The tool, its input, the call id and the RunnableConfig.
_invocation: ContextVar[tuple[Any, Any, str, Any]] = ContextVar(
    "thawpoint_langchain", default=(None, None, "", None)
)


class _ToolCall(Call):
    with_artifact = False

    def from_text(self, text: str, decoded: Any) -> Any:
        return (text, None) if self.with_artifact else text


class _Retrieval(Call):
    document: Any

    def rebuilt(self, value: Any, types: Any) -> Any:
        """Other tools' traces keep the documents, but not their class."""
        if types:
            return super().rebuilt(value, types)
        return [
            self.document(
                **{k: item[k] for k in ("page_content", "metadata", "id") if item.get(k) is not None}
            )
            for item in value or ()
        ]

    def from_text(self, text: str, decoded: Any) -> Any:
        return [self.document(page_content=text)]


def install() -> None:
    after_import("langchain_core.tools.base", _hook_tools)
    after_import("langchain_core.retrievers", _hook_retrievers)
    after_import("langchain_core.prompts.base", _hook_templates)


def _around(owner: Any, name: str, make_call: Callable[..., Call]) -> None:
    """Put a boundary around a method that each subclass implements, inside LangChain's own handling."""
    method = getattr(owner, name)
    if getattr(method, "at_boundary", False):
        return

    async def run_async(this: Any, /, *args: Any, **kwargs: Any) -> Any:
        return await make_call(this, args, kwargs).run_async(lambda: method(this, *args, **kwargs))

    def run(this: Any, /, *args: Any, **kwargs: Any) -> Any:
        return make_call(this, args, kwargs).run(lambda: method(this, *args, **kwargs))

    hooked: Any = functools.wraps(method)(run_async if inspect.iscoroutinefunction(method) else run)
    hooked.at_boundary = True
    setattr(owner, name, hooked)


def _before(owner: Any, name: str, notice: Callable[..., None]) -> None:
    method = getattr(owner, name)

    async def run_async(this: Any, /, *args: Any, **kwargs: Any) -> Any:
        notice(this, *args, **kwargs)
        return await method(this, *args, **kwargs)

    def run(this: Any, /, *args: Any, **kwargs: Any) -> Any:
        notice(this, *args, **kwargs)
        return method(this, *args, **kwargs)

    setattr(owner, name, functools.wraps(method)(run_async if inspect.iscoroutinefunction(method) else run))


def _hook_tools(module: Any) -> None:
    def make_call(tool: Any, args: Any, kwargs: Any) -> Call:
        invoked, given, call_id, config = _invocation.get()
        if invoked is not tool:
            given, call_id, config = args[0] if args else kwargs, "", None
        offered = list(tool.args)  # Leaves out injected state, which the model never sees.
        if isinstance(given, dict):
            arguments = {key: value for key, value in given.items() if key in offered or key == "__arg1"}
        else:
            arguments = {offered[0] if offered else "input": given}
        call = _ToolCall("tool", tool.name, arguments, call_id=call_id)
        hidden = {name: value for name, value in kwargs.items() if name not in offered}
        call.state = CallState(
            get_tool_function(tool), injected=collect_injected(tool, hidden, config, call_id)
        )
        call.with_artifact = tool.response_format == "content_and_artifact"
        return call

    def notice(tool: Any, tool_input: Any, *_: Any, **options: Any) -> None:
        _invocation.set((tool, tool_input, options.get("tool_call_id") or "", options.get("config")))
        for name in ("_run", "_arun"):
            _around(next(cls for cls in type(tool).__mro__ if name in vars(cls)), name, make_call)

    for name in ("run", "arun"):
        _before(module.BaseTool, name, notice)


def _hook_retrievers(module: Any) -> None:
    def make_call(retriever: Any, args: Any, kwargs: Any) -> Call:
        call = _Retrieval("retrieval", retriever.get_name(), args[0] if args else kwargs.get("query"))
        call.state = CallState(retriever._get_relevant_documents)
        call.document = sys.modules["langchain_core.documents.base"].Document
        return call

    def notice(retriever: Any, *_: Any, **__: Any) -> None:
        for name in ("_get_relevant_documents", "_aget_relevant_documents"):
            _around(type(retriever), name, make_call)

    for name in ("invoke", "ainvoke"):
        _before(module.BaseRetriever, name, notice)


def _hook_templates(module: Any) -> None:
    def notice(template: Any, input: Any, *_: Any, **__: Any) -> None:
        given = input if isinstance(input, dict) else dict.fromkeys(template.input_variables, input)
        variables = {name: given[name] for name in template.input_variables if name in given}
        if channel.attached():
            filled = {"template": _template_text(template), "variables": encode(variables)[0]}
            channel.tell(
                {"t": "prompt", "parent": parent_id(), "name": template.get_name(), "filled": filled}
            )

    for name in ("invoke", "ainvoke"):
        _before(module.BasePromptTemplate, name, notice)


def _template_text(template: Any) -> str:
    if isinstance(template, list):
        return "\n".join(map(_template_text, template))
    for field in ("messages", "prompt"):
        if hasattr(template, field):
            return _template_text(getattr(template, field))
    if hasattr(template, "variable_name"):
        return f"{{{template.variable_name}}}"
    return str(getattr(template, "template", None) or getattr(template, "content", ""))
