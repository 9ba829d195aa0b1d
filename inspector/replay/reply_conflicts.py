"""Finds the reasons why a request rules out a recorded reply."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from inspector.analysis.schemas import ArgumentRules
from inspector.providers.constraints import ReplyConstraints, read_constraints
from inspector.providers.schemas import is_state_tool
from inspector.trace.events import Event
from inspector.trace.exact_json import as_text, loads
from inspector.trace.messages import Choice, ModelCall, Text

_CHAIN_SETTINGS = ("previous_response_id", "thread")


class Conflict(NamedTuple):
    """`is_certain` is false where the original request, which the trace omits, may have had it too."""

    reason: str
    is_certain: bool = True


class _Violation(NamedTuple):
    key: tuple[object, ...]  # Equal for the same violation of two requests.
    reason: str
    source: str  # The setting that is violated, "tools" or "parameters".
    is_enforced: bool = False  # No provider returns such a reply.


def list_conflicts(recorded: Event, request: ModelCall, has_run: Callable[[str], bool]) -> list[Conflict]:
    """Return what the reply of `recorded` violates in `request` and did not violate in its own request.

    `has_run(tool_name)` tells whether the original agent ran that tool, which shows that it had it.
    """
    original = recorded.call
    if original is None or original.reply is None:
        return []
    if not (violations := list(_list_violations(original, request))):
        return []
    is_complete = recorded.exchange is not None
    # A trace that lists no tools, or fewer choices than n, has omitted them.
    omitted_sources = () if is_complete else ("n",) if original.tools else ("n", "tools")
    known_keys = {
        violation.key
        for violation in _list_violations(original, original)
        if violation.source not in omitted_sources
    }
    return [
        Conflict(
            violation.reason, is_complete or violation.is_enforced or _is_traced(violation, original, has_run)
        )
        for violation in violations
        if violation.key not in known_keys
    ]


def _is_traced(violation: _Violation, original: ModelCall, has_run: Callable[[str], bool]) -> bool:
    """Whether the trace shows that the original request allowed what `violation` is about."""
    constraints = read_constraints(original.settings)
    match violation.source:
        case "tools":
            name = str(violation.key[1])
            return any(tool.name == name for tool in original.tools) or has_run(name)
        case "parameters":
            return any(tool.name == violation.key[1] and tool.parameters for tool in original.tools)
        case "n":
            return "n" in original.settings and constraints.choice_count != violation.key[1]
        case "response_schema":
            return bool(constraints.response_schema)
        case source:
            return source in original.settings


def _list_violations(call: ModelCall, request: ModelCall) -> Iterator[_Violation]:
    """Yield what the reply of `call` violates in `request`."""
    assert call.reply
    constraints = read_constraints(request.settings)
    choices = [Choice(call.reply, call.finish, call.finish_detail), *call.other_choices]
    if len(choices) != constraints.choice_count:
        reason = f"its number of choices is {len(choices)}, and n is {constraints.choice_count}"
        yield _Violation(
            ("n", constraints.choice_count), reason, "n", len(choices) > constraints.choice_count
        )
    yield from _check_token_limit(call, choices, constraints.max_tokens)
    for choice in choices:
        yield from _check_tool_choice(choice, constraints)
        yield from _check_tool_calls(choice, request, call)
        yield from _check_text(choice, constraints)


def _check_token_limit(call: ModelCall, choices: list[Choice], limit: int) -> Iterator[_Violation]:
    original_limit = read_constraints(call.settings).max_tokens
    is_truncated = any(choice.finish == "length" and not choice.finish_detail for choice in choices)
    if is_truncated and original_limit and (not limit or limit > original_limit):
        reason = f"it was cut off at {original_limit} tokens, and max_tokens is now {limit or 'not set'}"
        yield _Violation(("truncated",), reason, "max_tokens")
    if not limit or limit >= original_limit > 0:
        return
    token_count = max(map(_count_min_tokens, choices))
    # With hosted tools, the usage is the sum of several turns, each of which has the whole limit.
    if not any(tool_call.hosted for choice in choices for tool_call in choice.reply.tool_calls):
        token_count = call.usage.output // len(choices) or token_count
    if token_count > limit:
        reason = f"it has at least {token_count} tokens, and max_tokens is {limit}"
        yield _Violation(("max_tokens", limit), reason, "max_tokens", is_enforced=True)


def _count_min_tokens(choice: Choice) -> int:
    """Return a lower bound for any tokenizer: a token for each word, and two for each tool call."""
    calls = choice.reply.tool_calls
    return len(choice.reply.text.split()) + sum(1 + len(as_text(call.arguments).split()) for call in calls)


def _check_tool_choice(choice: Choice, constraints: ReplyConstraints) -> Iterator[_Violation]:
    calls = choice.reply.tool_calls
    names = [call.name for call in calls if not call.hosted]
    if calls and constraints.forbids_tools:
        reason = f"it calls {calls[0].name}, and tool_choice is none"
        yield _Violation(("forbidden",), reason, "tool_choice", is_enforced=True)
    if not calls and constraints.requires_tool and choice.finish in ("", "stop"):
        yield _Violation(("required",), "it calls no tool, and tool_choice requires one", "tool_choice")
    if (allowed := constraints.allowed_tool_names) is not None:
        for name in names:
            if name not in allowed:
                reason = f"it calls {name}, and tool_choice allows only {', '.join(allowed)}"
                yield _Violation(("allowed", name), reason, "tool_choice", is_enforced=True)
    if len(names) > 1 and not constraints.allows_parallel_calls:
        reason = f"it has {len(names)} tool calls, and parallel tool calls are off"
        yield _Violation(("parallel",), reason, "parallel_tool_calls", is_enforced=True)


def _check_tool_calls(choice: Choice, request: ModelCall, original: ModelCall) -> Iterator[_Violation]:
    tools = {tool.name: tool for tool in request.tools}
    has_unlisted_tools = any(map(is_state_tool, request.tools))
    is_chained = any(request.settings.get(name) for name in _CHAIN_SETTINGS)
    for call in choice.reply.tool_calls:
        tool = tools.get(call.name)
        if tool is None and not has_unlisted_tools:
            # A hosted call need not have its tool's name, as with the tools of an MCP server.
            is_covered = call.hosted and any(tool.hosted for tool in request.tools)
            if not is_covered or any(tool.name == call.name for tool in original.tools):
                reason = f"it calls {call.name}, which is no longer offered"
                yield _Violation(
                    ("offered", call.name), reason, "tools", not tools and not is_chained and not call.hosted
                )
        elif tool and not call.hosted and isinstance(tool.parameters, dict):
            is_unchanged = request is not original and tool in original.tools
            if not is_unchanged and (breach := ArgumentRules(tool.parameters).breach(call.arguments)):
                reason = f"its call to {call.name} violates the tool's schema: {breach.rstrip('.')}"
                yield _Violation(("parameters", call.name), reason, "parameters")


def _check_text(choice: Choice, constraints: ReplyConstraints) -> Iterator[_Violation]:
    reply = choice.reply
    for sequence in constraints.stop_sequences:
        if sequence in reply.text:
            yield _Violation(("stop", sequence), f"it contains the stop sequence {sequence!r}", "stop")
    if choice.finish_detail == "stop_sequence" and not constraints.stop_sequences:
        yield _Violation(("stopped",), "it ended at a stop sequence, and none is set", "stop")
    is_refusal = any(isinstance(part, Text) and part.is_refusal for part in reply.parts)
    is_answer = choice.finish in ("", "stop") and not is_refusal and not reply.tool_calls
    if constraints.response_schema is not None and is_answer:
        try:
            value = loads(reply.text)
        except ValueError:  # Gemini returns the value of an enum schema as bare text.
            is_enum = "enum" in constraints.response_schema
            breach = (
                ArgumentRules(constraints.response_schema).breach(reply.text) if is_enum else "it is not JSON"
            )
        else:
            breach = ArgumentRules(constraints.response_schema).breach(value)
        if breach:
            reason = f"it violates the response schema: {breach.rstrip('.')}"
            yield _Violation(("response_schema",), reason, "response_schema")
