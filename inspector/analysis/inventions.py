"""Ids and amounts in answers and writes that nothing in the run supplied."""

from collections.abc import Container
from dataclasses import dataclass

from inspector.analysis.supplied import Supplied, identity_of
from inspector.trace.events import NO_PARENT, Event, Kind, Status
from inspector.trace.exact_json import unwrap
from inspector.trace.messages import Message, ModelCall, Text, ToolCall, ToolResult, ToolSchema
from inspector.trace.repetition import Conversations


@dataclass
class Invention:
    values: list[str]
    rows: list[int]
    tool: str = ""  # Empty: in an answer.
    doubtful: bool = False


class Inventions:
    """An input or result that the trace lacks may have held anything, so nothing is blamed after it."""

    def __init__(self, run_input: str) -> None:
        self.found: list[Invention] = []
        self._supplied = Supplied()
        self._supplied.add(run_input)
        self._has_input = bool(run_input)
        self._has_gap = False
        self._lacks_result = False
        self._has_tools = False
        self._requests: Conversations[None] = Conversations()
        self._has_asked = False
        self._tools: list[ToolSchema] = []
        self._heard: set[int] = set()
        self._awaited: dict[tuple[int, str], list[Invention]] = {}
        self._first_use: dict[object, Invention] = {}

    @property
    def can_tell(self) -> bool:
        return self._has_input and not self._has_gap and not self._lacks_result

    def dismantle(self) -> None:
        self._supplied.dismantle()

    def model(self, row: int, call: ModelCall | None, writes: Container[str]) -> bool:
        """Returns whether the request holds new words of the user's."""
        if call is None or call.incomplete or not call.messages:
            self._has_gap |= call is not None and (call.incomplete or call.reply is not None)
            return False
        new_user_turn = self._hear(call.messages)
        if call.tools != self._tools:
            self._tools, self._has_tools = call.tools, True
            self._supplied.add([[tool.description, tool.parameters] for tool in call.tools])
        if call.reply is None:
            return new_user_turn
        requests = call.reply.tool_calls
        self._has_gap |= any(request.hosted for request in requests)
        if not requests:
            self.answer(row, call.reply.text)
        for request in requests:
            if request.name not in writes or not self.can_tell:
                continue
            if self._report(self._supplied.missing_from_arguments(request.arguments), row, request.name):
                self._awaited.setdefault((row, request.name), []).append(self.found[-1])
        return new_user_turn

    def answer(self, row: int, text: str) -> None:
        """An agent with no tools can only speak from general knowledge."""
        if self.can_tell and self._has_tools:
            self._report(self._supplied.missing_from_text(text), row, "")

    def call(self, row: int, event: Event, batch: int | None, *, write: bool) -> None:
        self._has_tools = True
        if batch is not None:
            if waiting := self._awaited.get((batch, event.name)):
                waiting.pop(0).rows.insert(0, row)
        elif write and self.can_tell and event.kind is Kind.TOOL:
            self._report(self._supplied.missing_from_arguments(unwrap(event.input)), row, event.name)
        self._supplied.add(event.output)
        self._supplied.add(event.error and event.error.message)
        self._supplied.add(event.exchange and event.exchange.response)
        if event.documents:
            self._supplied.add([[found.id, found.content, found.metadata] for found in event.documents])
        elif event.kind is not Kind.HTTP and event.status is Status.OK and event.output is None and not write:
            self._lacks_result = True

    def other(self, event: Event) -> None:
        if event.kind is Kind.USER or (event.kind is Kind.SPAN and event.parent == NO_PARENT):
            self._has_input |= bool(event.input)
            self._supplied.add(event.input)
        if event.kind in (Kind.USER, Kind.CLOCK, Kind.RANDOM, Kind.PROMPT):
            self._supplied.add([event.input, event.output])

    def _report(self, values: list[str], row: int, tool: str) -> bool:
        """Returns whether it is news. A value is told of once, and again if a write first uses it later."""
        new = []
        for value in values:
            earlier = self._first_use.get(identity_of(value))
            if earlier and (earlier.tool or not tool):
                earlier.rows.append(row)
            else:
                new.append(value)
        if new:
            self.found.append(
                Invention(new, [row], tool, not tool and self._supplied.could_be_arithmetic(new))
            )
            self._first_use.update(dict.fromkeys(map(identity_of, new), self.found[-1]))
        return bool(new)

    def _hear(self, messages: list[Message]) -> bool:
        """Each request repeats the one before, so only its new end is read."""
        first_request, self._has_asked = not self._has_asked, True
        known, _ = self._requests.take(messages)
        self._requests.keep(messages, None)
        new_user_turn = False
        for message in messages[known:]:
            if message.role == "assistant" and not first_request:
                continue
            for part in message.parts:
                if isinstance(part, Text):
                    if (heard := hash(part.text)) not in self._heard:
                        self._heard.add(heard)
                        self._supplied.add(part.text)
                        new_user_turn |= message.role == "user" and not message.tool_results
                    self._has_input |= message.role == "user"
                elif isinstance(part, ToolResult):
                    self._supplied.add(part.content)
                    self._lacks_result = False  # Here is what the model saw of it.
                elif isinstance(part, ToolCall):
                    self._supplied.add(part.arguments)
                elif message.role != "assistant":  # A picture or a document, which rules cannot read.
                    self._has_gap = True
        return new_user_turn
