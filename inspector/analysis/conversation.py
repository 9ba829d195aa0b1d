"""A run as the chat that it was: each thing said once, and each tool call with its result."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from msgspec import Struct

from inspector.trace.events import CALL_KINDS, Event, Kind, Status
from inspector.trace.exact_json import Json, as_text, dumps
from inspector.trace.messages import Media, Message, ModelCall, Reasoning, ToolCall, ToolResult
from inspector.trace.repetition import Conversations
from inspector.trace.source import Run

_SPEAKING_KINDS = CALL_KINDS | {Kind.MODEL, Kind.USER}


class Turn(Struct, kw_only=True):
    role: str  # system, user, assistant or tool.
    row: int  # The event that first shows it.
    text: str = ""  # For a failed turn, the error.
    reasoning: str = ""
    media: list[Media] = []
    name: str = ""  # The tool's, or the speaker's.
    arguments: Json = None
    result: Json = None
    failed: bool = False


def conversation(run: Run, check: Callable[[], None] = lambda: None) -> list[Turn]:
    """`check` is called for each event, and may raise to stop the work."""
    turns: list[Turn] = []
    for so_far in unfolding(run):
        check()
        turns = so_far
    return turns


def unfolding(run: Run) -> Iterator[list[Turn]]:
    """The turns so far, after each event. It is one list, which goes on changing."""
    chat = _Chat()
    for row, event in run.events(_SPEAKING_KINDS):
        chat.add(row, event)
        yield chat.turns


def first_request(run: Run) -> str:
    """What the user asked."""
    for row, event in run.events((Kind.MODEL, Kind.USER)):
        chat = _Chat()
        chat.add(row, event)
        for turn in chat.turns:
            if turn.role == "user" and turn.text:
                return turn.text
    asked = run.context.input or (run.event(0).input if _has_root(run) else None)
    return as_text(asked) if asked else ""


def final_answer(run: Run) -> str:
    """The last thing that the agent's own model said without calling a tool; else what the run gave out."""
    rows = [row for row in reversed(run.skeleton.rows_of([Kind.MODEL])) if not _inside_tool(run, row)]
    aside = ""
    for event in run.source.events(run.id, rows):
        if event.call and (reply := event.call.reply) and reply.text.strip():
            if not reply.tool_calls:
                return reply.text
            aside = aside or reply.text
    if _has_root(run) and (output := run.event(0).output):
        return as_text(output)
    printed = (event.output for _, event in run.events([Kind.OUTPUT]) if event.name == "stdout")
    return aside or "".join(map(as_text, filter(None, printed))).strip()


def _has_root(run: Run) -> bool:
    return len(run.skeleton) > 0 and run.skeleton.kind(0) is Kind.SPAN


def _inside_tool(run: Run, row: int) -> bool:
    while (row := int(run.skeleton["parent"][row])) >= 0:
        if run.skeleton.kind(row) in CALL_KINDS:
            return True
    return False


def _call_key(call_id: str, name: str, arguments: Json) -> Hashable:
    return ("call", name, call_id or dumps(arguments, sort_keys=True))


@dataclass
class _Tally:
    """How often one request holds each thing."""

    counts: Counter[Hashable] = field(default_factory=Counter)
    by_message: list[list[Hashable]] = field(default_factory=list)

    def cut_to(self, messages: int) -> None:
        while len(self.by_message) > messages:
            self.counts.subtract(self.by_message.pop())

    def add(self, key: Hashable) -> int:
        """To the latest message. Gives its count."""
        self.by_message[-1].append(key)
        self.counts[key] += 1
        return self.counts[key]


class _Chat:
    """Requests repeat the history, whole or trimmed, so a thing is new when one holds it once more."""

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self._spoken: Counter[str] = Counter()  # Turns, by role, that are not tool calls or failures.
        self._told: Counter[Hashable] = Counter()
        self._requests: Conversations[_Tally] = Conversations()
        self._in_request = _Tally()
        self._unrun: defaultdict[str, deque[tuple[str, Turn]]] = defaultdict(deque)  # By the tool's name.
        self._by_id: dict[str, Turn] = {}

    def add(self, row: int, event: Event) -> None:
        if event.kind is Kind.MODEL:
            self._add_model_call(row, event)
        elif event.kind is not Kind.USER:
            self._add_tool_run(row, event)
        elif said := event.input if event.output is None else event.output:
            self._told["user", as_text(said).strip()] += 1
            self._say(Turn(role="user", row=row, text=as_text(said)))

    def _add_model_call(self, row: int, event: Event) -> None:
        call = event.call or ModelCall()
        known, tally = self._requests.take(call.messages)
        self._in_request = tally = tally or _Tally()
        tally.cut_to(known)
        for message in call.messages[known:]:
            tally.by_message.append([])
            self._add_message(row, message, is_reply=False)
        self._requests.keep(call.messages, tally)
        if call.reply:
            self._add_message(row, call.reply, is_reply=True)
        if event.status in (Status.ERROR, Status.BLOCKED):
            self.turns.append(Turn(role="assistant", row=row, text=_failure(event), failed=True))

    def _is_new(self, key: Hashable, is_reply: bool) -> bool:
        if not is_reply and self._in_request.add(key) <= self._told[key]:
            return False
        self._told[key] += 1
        return True

    def _add_message(self, row: int, message: Message, is_reply: bool) -> None:
        text = message.text
        reasoning = "\n".join(part.text for part in message.parts if isinstance(part, Reasoning))
        media = [part for part in message.parts if isinstance(part, Media)]
        gist = text.strip() or "".join(part.data or part.url for part in media) or reasoning
        if gist and self._is_new((message.role, gist), is_reply) and not self._echoes_result(message):
            turn = Turn(role=message.role, row=row, text=text, reasoning=reasoning, media=media)
            turn.name = message.name
            self._say(turn)
        for call in message.tool_calls:
            if self._is_new(_call_key(call.id, call.name, call.arguments), is_reply):
                self._add_tool_request(row, call, is_reply)
        for result in message.tool_results:
            self._add_result(result)

    def _echoes_result(self, message: Message) -> bool:
        """Agents without tool calling hand a command's output back as a user's message."""
        result = self.turns[-1].result if self.turns else None
        return message.role == "user" and isinstance(result, str) and result.strip() == message.text.strip()

    def _say(self, turn: Turn) -> None:
        """The first instructions go before the user's opening words, though a later event shows them."""
        spoken = self._spoken
        is_first = turn.role == "system" and spoken["system"] + spoken["user"] == len(self.turns)
        self.turns.insert(spoken["system"] if is_first else len(self.turns), turn)
        spoken[turn.role] += 1

    def _add_tool_request(self, row: int, call: ToolCall, is_reply: bool) -> None:
        turn = Turn(role="tool", row=row, name=call.name, arguments=call.arguments)
        self.turns.append(turn)
        self._by_id[call.id] = turn
        if is_reply:
            self._unrun[call.name].append((call.id, turn))

    def _add_result(self, result: ToolResult) -> None:
        turn = self._by_id.get(result.call_id)
        if turn and turn.result is None and not turn.failed:
            turn.result, turn.failed = result.content, result.is_error

    def _add_tool_run(self, row: int, event: Event) -> None:
        waiting = self._unrun[event.name]
        asked = (
            next((pair for pair in waiting if event.call_id and pair[0] == event.call_id), None)
            or next((pair for pair in waiting if pair[1].arguments == event.input), None)
            or next(iter(waiting), None)
        )
        if asked:
            waiting.remove(asked)
            turn = asked[1]
        else:
            turn = Turn(role="tool", row=row, name=event.name, arguments=event.input)
            self.turns.append(turn)
            self._told[_call_key(event.call_id, event.name, event.input)] += 1
        turn.row = row
        turn.result = event.output
        if turn.result is None and event.documents:
            turn.result = [document.content for document in event.documents]
        if event.status in (Status.ERROR, Status.BLOCKED):
            turn.failed, turn.text = True, _failure(event)


def _failure(event: Event) -> str:
    return (event.error and (event.error.message or event.error.type)) or event.note or "Failed."
