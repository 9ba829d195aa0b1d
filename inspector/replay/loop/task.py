"""What the built-in loop takes from a trace, and what it finds missing there."""

from collections.abc import Iterable
from itertools import islice

from msgspec import Struct

from inspector.host.errors import ThawpointError
from inspector.trace.events import Kind
from inspector.trace.exact_json import Json
from inspector.trace.marks import is_mark
from inspector.trace.messages import ModelCall, ToolCall, ToolSchema
from inspector.trace.source import Run

_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}
_CALLS_READ = 500


class Task(Struct, kw_only=True):
    opening: ModelCall  # The first request, less its reply.
    later_turns: list[str | None]  # None: the recording has it as an event, so the probe answers.
    most_calls: int


def task_of(run: Run) -> tuple[Task, list[str]]:
    """With a sentence for each thing that the trace lacks."""
    events = islice(run.events([Kind.MODEL]), _CALLS_READ)
    calls = [(row, event.call) for row, event in events if event.call and event.call.messages]
    if not calls:
        raise ThawpointError(
            "This trace does not hold what was sent to the model, so there is nothing to send."
        )
    # An agent may first ask for a title or a category. Its real work is the conversation that has tools.
    _, working = next((entry for entry in calls if entry[1].tools or _asked_for([entry[1]])), calls[0])
    # If the trace has no tool schemas, that conversation may have begun several turns earlier.
    row, first = next(entry for entry in calls if entry[1] is working or _continues(working, entry[1]))
    following = [call for at, call in calls if at >= row]
    tools = {tool.name: tool for tool in first.tools if not tool.hosted}
    guessed = _guess_schemas(call for call in _asked_for(following) if call.name not in tools)
    tools |= {tool.name: tool for call in following for tool in call.tools if tool.name in guessed}
    guessed = {name: tool for name, tool in guessed.items() if name not in tools}
    opening = ModelCall(
        messages=first.messages,
        provider=first.provider,
        settings=first.settings,
        tools=[*tools.values(), *guessed.values()],
    )
    task = Task(
        opening=opening, later_turns=_later_turns(run, row, following), most_calls=2 * len(following) + 10
    )
    return task, _lacks(following, list(guessed))


def _continues(later: ModelCall, earlier: ModelCall) -> bool:
    """Return whether the request of `later` extends the request and the reply of `earlier`."""
    turns = [*earlier.messages, earlier.reply]
    return earlier.tools == later.tools and later.messages[: len(turns)] == turns


def _asked_for(calls: list[ModelCall]) -> list[ToolCall]:
    return [asked for call in calls if call.reply for asked in call.reply.tool_calls if not asked.hosted]


def _guess_schemas(calls: Iterable[ToolCall]) -> dict[str, ToolSchema]:
    properties: dict[str, dict[str, Json]] = {}
    for call in calls:
        arguments = call.arguments if isinstance(call.arguments, dict) else {}
        properties.setdefault(call.name, {}).update({key: _shape(value) for key, value in arguments.items()})
    return {
        name: ToolSchema(name, parameters={"type": "object", "properties": shapes})
        for name, shapes in properties.items()
    }


def _shape(value: Json) -> Json:
    if isinstance(value, list):
        return {"type": "array", "items": _shape(value[0]) if value else {}}
    return {"type": _JSON_TYPES[type(value)]} if type(value) in _JSON_TYPES else {}


def _later_turns(run: Run, row: int, calls: list[ModelCall]) -> list[str | None]:
    if events := sum(at > row and not is_mark(event) for at, event in run.events([Kind.USER])):
        return [None] * events

    def said(call: ModelCall) -> list[str | None]:
        return [message.text for message in call.messages if message.role == "user" and message.text]

    opening = said(calls[0])
    continued = (turns for turns in map(said, calls) if turns[: len(opening)] == opening)
    return max(continued, key=len)[len(opening) :]


def _lacks(calls: list[ModelCall], guessed: list[str]) -> list[str]:
    def system_prompt(call: ModelCall) -> str:
        return "\n".join(message.text for message in call.messages if message.role == "system")

    first = calls[0]
    hosted = ", ".join(sorted({tool.name for call in calls for tool in call.tools if tool.hosted}))
    sentences = {
        "The trace has no system prompt.": not system_prompt(first),
        "The tracer dropped part of the first request.": first.incomplete,
        "The trace has no sampling settings, so the model's defaults apply.": not first.settings,
        f"The trace has no schema for {', '.join(guessed)}: they are guessed from the calls.": guessed,
        f"The provider's own tools are left out: {hosted}.": hosted,
        "The run used several system prompts. The loop keeps to the first.": len(
            set(map(system_prompt, calls))
        )
        > 1,
    }
    return [sentence for sentence, holds in sentences.items() if holds]
