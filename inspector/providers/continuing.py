"""Reads a run's exchanges in turn, without reading again what each request repeats."""

from operator import is_not

from msgspec.structs import replace

from inspector.providers.exchanges import read_call, read_request
from inspector.providers.fields import as_dict, as_list
from inspector.providers.schemas import CONVERSATION_KEYS, list_inline_tools, offered_tools
from inspector.trace.events import Exchange
from inspector.trace.messages import Message, ModelCall, ToolCall, ToolResult
from inspector.trace.repetition import Conversations

_WORTH_CONTINUING = 32  # Items.
_FURTHEST_BACK = 24
_OWN_KEYS = ("role", "id", "call_id")  # How an item with none of these is read depends on those before it.


class CallReader:
    """Gives what `read_call` gives. It gains where requests hold the very same objects for their messages."""

    def __init__(self) -> None:
        self._conversations = Conversations[tuple[Exchange, list[Message], bool]](is_not)

    def read(self, exchange: Exchange) -> ModelCall:
        body = as_dict(exchange.body)
        key = next((key for key in CONVERSATION_KEYS if key in body), "")
        if len(items := as_list(body.get(key))) < _WORTH_CONTINUING:
            return read_call(exchange)
        known, earlier = self._conversations.take(items)
        request = (earlier and _continued(exchange, key, known, *earlier[:2])) or read_request(exchange)
        has_inline_tools = bool((earlier and earlier[2]) or list_inline_tools(items[known:]))
        if has_inline_tools:  # `_continued` reads only the last items.
            request.tools = offered_tools(body)
        self._conversations.keep(items, (exchange, request.messages, has_inline_tools))
        return read_call(exchange, request)


def _continued(
    exchange: Exchange, key: str, known: int, earlier: Exchange, messages: list[Message]
) -> ModelCall | None:
    """Reads both requests from a little before they part, and puts the new ending in place of the old."""

    def read_from(start: int, whole: Exchange) -> ModelCall:
        return read_request(replace(whole, body=whole.body | {key: as_list(whole.body.get(key))[start:]}))

    for start in range(known)[:-_FURTHEST_BACK:-1]:
        if as_dict(exchange.body[key][start]).keys().isdisjoint(_OWN_KEYS):
            continue
        call = read_from(start, exchange)
        first = next((at for at, message in enumerate(call.messages) if message.role != "system"), None)
        if first is not None and _stands_alone(new := call.messages[first:]):
            before = read_from(start, earlier).messages
            if before[:first] != call.messages[:first]:  # The instructions have changed.
                break
            if (old := before[first:])[:1] == new[:1] and messages[-len(old) :] == old:
                call.messages = messages[: -len(old)] + new
                return call
    return None


def _stands_alone(messages: list[Message]) -> bool:
    """Whether none of them may answer a tool call that was made before the first."""
    opener = messages[0]
    if opener.role == "assistant" and opener.name and not opener.tool_calls:
        return False
    asked: set[str] = set()
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, ToolCall):
            asked.add(part.id)
        elif isinstance(part, ToolResult) and part.call_id not in asked:
            return False
    return True
