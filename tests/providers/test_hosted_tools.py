"""Wherever a request declares a tool, it is listed, and it counts as hosted unless the agent runs it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from inspector.providers.continuing import CallReader
from inspector.providers.schemas import offered_tools
from inspector.providers.unparsed import list_unparsed_fields
from inspector.replay.conducting.server_state import ServerState
from tests.replay.model_requests import SCHEMA, build_request, record_reply

MCP = {"type": "mcp", "server_label": "billing", "server_url": "http://127.0.0.1/mcp"}
FUNCTION = {"type": "function", "name": "get_order", "parameters": SCHEMA}
CODE = {"type": "code_execution_20250825", "name": "code"}


def declare_in_item(tool):
    return {"type": "additional_tools", "role": "developer", "tools": [tool]}


def declare_in_block(tool):
    return {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tool}}


def declare_everywhere(tool):
    update = {"type": "configuration_update"}
    return [
        build_request("responses", tools=[tool]),
        build_request("responses", tools=[{"type": "namespace", "name": "crm", "tools": [tool]}]),
        build_request("responses", declare_in_item(tool)),
        build_request("responses", {"type": "tool_search_output", "call_id": "c", "tools": [tool]}),
        build_request("responses", update | {"tools": {"add": [{"definition": tool}], "remove": []}}),
        build_request("responses", update | {"tools": {"replace": [{"reference": tool}]}}),
        build_request("anthropic", {"role": "system", "content": [declare_in_block(tool)]}),
        build_request(
            "anthropic",
            {
                "role": "assistant",
                "content": [{"type": "compaction", "tool_changes": [declare_in_block(tool)]}],
            },
        ),
    ]


@pytest.mark.parametrize(
    ("tool", "expected"),
    [
        (MCP, ("billing", True)),
        (CODE, ("code", True)),
        ({"type": "memory_service", "name": "notes"}, ("notes", True)),
        (
            {"type": "mcp_toolset", "tools": [{"name": "refund", "input_schema": SCHEMA}]},
            ("mcp_toolset", True),
        ),
        ({"type": "shell", "environment": {"type": "remote_machine"}}, ("shell", True)),
        ({"type": "shell", "environment": {"type": "local"}}, ("shell", False)),
        ({"type": "tool_search", "execution": "client"}, ("tool_search", False)),
        (FUNCTION, ("get_order", False)),
        ({"name": "get_order", "input_schema": SCHEMA}, ("get_order", False)),
    ],
)
def test_a_tool_is_listed_wherever_it_is_declared(tool, expected):
    for request in declare_everywhere(tool):
        assert [(tool.name, tool.hosted) for tool in request.call.tools] == [expected], request.exchange.body


@pytest.mark.parametrize(
    ("request_event", "is_hosted"),
    [
        (build_request("responses", {"type": "mcp_approval_response", "approve": True}), True),
        (build_request("responses", {"type": "mcp_approval_response", "approve": False}), False),
        (build_request("responses", prompt={"id": "pmpt_1"}), True),
        (build_request("responses", conversation="conv_1"), True),
        (build_request("anthropic", resumption={"type": "enabled", "token": "t"}), True),
        (build_request("anthropic", resumption={"type": "enabled"}), False),
        (build_request("chat", tools=[FUNCTION], web_search_options={}), True),
        (build_request("gemini", cachedContent="cachedContents/1"), True),
        (build_request("gemini", tools=[{"functionDeclarations": [{"name": "f"}], "urlContext": {}}]), True),
        (
            build_request("gemini", tools=[{"functionDeclarations": [{"name": "f"}], "urlContext": None}]),
            False,
        ),
        (build_request("gemini", tools=[{"mcpServers": [{"name": "billing"}]}]), True),
    ],
)
def test_state_and_built_in_tools_are_hosted(request_event, is_hosted):
    assert any(tool.hosted for tool in request_event.call.tools) is is_hosted


def test_a_declaration_early_in_a_long_conversation_is_kept():
    reader, items = CallReader(), [declare_in_item(MCP)]
    for index in range(50):
        items.append({"role": "user", "content": f"Turn {index}"})
        exchange = build_request("responses").exchange
        call = reader.read(replace(exchange, body={"model": "m", "input": list(items)}))
        assert [tool.name for tool in call.tools] == ["billing"]


@pytest.mark.parametrize(
    ("first_request", "is_hosted"),
    [
        (build_request("responses", tools=[FUNCTION]), False),
        (build_request("responses", tools=[MCP]), False),
        (build_request("responses", declare_in_item(MCP)), True),
        (build_request("responses", previous_response_id="resp_of_another_run"), True),
    ],
)
def test_a_continued_response_is_hosted_unless_its_whole_history_was_seen(first_request, is_hosted):
    state, first = ServerState(), record_reply(first_request)
    state.add_response(first)
    second = build_request("responses", previous_response_id=first.exchange.response.split('"')[3])
    state.add_inherited_tools(second)
    assert any(tool.hosted for tool in second.call.tools) is is_hosted


KEYS = st.sampled_from(
    [
        "tools",
        "tool",
        "type",
        "content",
        "role",
        "input",
        "messages",
        "name",
        "id",
        "call_id",
        "parts",
        "source",
    ]
)
WORDS = st.sampled_from(["namespace", "tool_result", "function", "mcp", "user", "[{", "{}", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)


@given(st.dictionaries(KEYS, VALUES, max_size=3), VALUES)
def test_a_hosted_item_is_found_in_any_request(fields, neighbor):
    body = fields | {"input": [neighbor, declare_in_item(MCP)]}
    assert "billing" in [tool.name for tool in offered_tools(body) if tool.hosted]
    assert isinstance(list_unparsed_fields(body), dict)
