"""Tracks which stored responses of a provider are known to carry no hosted tool."""

import re

from msgspec.structs import replace

from inspector.providers.fields import as_dict, as_list, as_str, dig, objects
from inspector.providers.schemas import create_state_tool, is_state_tool, list_inline_tools
from inspector.trace.events import Event, Exchange

_ID = re.compile(r'"id":\s*"([^"\\]{1,200})"')
_EARLIER_RESPONSE = create_state_tool("the earlier response")


class ServerState:
    """A request that continues a stored response inherits the tools that were declared in its history."""

    def __init__(self) -> None:
        self._safe_ids: set[str] = set()

    def add_inherited_tools(self, event: Event) -> None:
        """Add a hosted entry to the tools of `event` unless this run saw all of the history it refers to."""
        if not event.call or not event.exchange or _EARLIER_RESPONSE in event.call.tools:
            return
        if not self._safe_ids.issuperset(_list_references(event.exchange)):
            event.call = replace(event.call, tools=[*event.call.tools, _EARLIER_RESPONSE])

    def add_response(self, event: Event) -> None:
        """Remember the ids in the response of the finished model call `event`, if its history is safe."""
        if not event.call or not event.exchange:
            return
        body = as_dict(event.exchange.body)
        if "thread" in body:  # A thread also keeps the top-level tools.
            tools = event.call.tools
        elif event.exchange.url.partition("?")[0].rstrip("/").endswith("/responses"):
            tools = [*filter(is_state_tool, event.call.tools), *list_inline_tools(as_list(body.get("input")))]
        else:
            return
        if not any(tool.hosted for tool in tools) and self._safe_ids.issuperset(
            _list_references(event.exchange)
        ):
            self._safe_ids.update(_ID.findall(event.exchange.response))


def _list_references(exchange: Exchange) -> list[str]:
    body = as_dict(exchange.body)
    references = [body.get("previous_response_id"), dig(body, "thread", "previous_message_id")]
    for item in objects(body.get("input")):
        if item.get("type") in ("item_reference", "compaction") or item.keys() <= {"id", "type"}:
            references.append(item.get("id"))
    return [as_str(reference) for reference in references if reference]
