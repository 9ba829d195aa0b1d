"""A model call matches on all of its input. Its setup breaks ties, is disclosed, and may rule out a reply."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from inspector.replay.model_setup import describe_setup_change
from inspector.replay.questions import MissReason
from inspector.trace.events import NO_PARENT
from inspector.trace.messages import Choice, ToolCall, Usage
from tests.builders import model, say, tool
from tests.replay.model_requests import (
    PATHS,
    SCHEMA,
    build_request,
    convert_to_trace,
    create_tape,
    define_tools,
    find_answer,
    record_reply,
)

CALL = ToolCall("get_order", {"id": "7"}, "c1")
SECOND_CALL = ToolCall("get_order", {"id": "8"}, "c2")
INTEGER_SCHEMA = SCHEMA | {"properties": {"id": {"type": "integer"}}}


def wrap_blocks(*blocks, role="user"):
    return {"role": role, "content": list(blocks)}


def build_tool_use(call_id, **fields):
    return {"type": "tool_use", "id": call_id, "name": "look", "input": {}} | fields


def build_tool_result(call_id, **fields):
    return {"type": "tool_result", "tool_use_id": call_id, "content": "x"} | fields


INPUTS = {
    "prompt.variables.policy": lambda value: build_request(
        "responses", prompt={"id": "p", "variables": {"policy": value}}
    ),
    "cached_content": lambda value: build_request("gemini", cachedContent=value),
    "new_field": lambda value: build_request("chat", new_field=value),
    "messages[1].name": lambda value: build_request("chat", {"role": "user", "content": "Hi", "name": value}),
    "input[1].content[0].file_id": lambda value: build_request(
        "responses", wrap_blocks({"type": "input_file", "file_id": value})
    ),
    "messages[1].content[0].image_url.detail": lambda value: build_request(
        "chat",
        wrap_blocks({"type": "image_url", "image_url": {"url": "data:image/png;base64,AA", "detail": value}}),
    ),
    "messages[1].content[0].context": lambda value: build_request(
        "anthropic",
        wrap_blocks({"type": "document", "source": {"type": "text", "data": "x"}, "context": value}),
    ),
    "messages[1].content[0].title": lambda value: build_request(
        "anthropic", wrap_blocks({"type": "search_result", "title": value})
    ),
    "messages[1].content[0].thinking": lambda value: build_request(
        "anthropic", wrap_blocks({"type": "thinking", "thinking": value}, role="assistant")
    ),
    "system[0].new_field": lambda value: build_request(
        "anthropic", system=[{"type": "text", "text": "Be brief.", "new_field": value}]
    ),
    "input[1].output": lambda value: build_request(
        "responses", {"type": "mcp_call", "id": "m", "output": value}
    ),
    "input[1].id": lambda value: build_request("responses", {"type": "item_reference", "id": value}),
    "input[1].call_id": lambda value: build_request(
        "responses",
        {"type": "function_call_output", "call_id": value, "output": "x"},
        previous_response_id="r",
    ),
    "contents[1].parts[0].videoMetadata.fps": lambda value: build_request(
        "gemini",
        {"role": "user", "parts": [{"fileData": {"fileUri": "gs:a"}, "videoMetadata": {"fps": value}}]},
    ),
}


@pytest.mark.parametrize("field", INPUTS)
def test_a_changed_input_is_a_miss_that_names_the_field(field):
    tape = create_tape(record_reply(INPUTS[field]("low")))
    changed = INPUTS[field]("high")
    assert tape.take(changed, NO_PARENT) is None
    miss = tape.explain(changed)
    assert (miss.reason, miss.field) == (MissReason.DIFFERENT_ARGUMENTS, field)
    tape.matcher.ignored["model"] = [field]
    assert tape.take(changed, NO_PARENT).row == 0


def test_ids_cache_markers_and_the_order_of_results_do_not_count_but_which_call_failed_does():
    def build(ids, failed_index, order, **fields):
        results = [build_tool_result(ids[index], is_error=index == failed_index, **fields) for index in order]
        calls = wrap_blocks(*map(build_tool_use, ids), role="assistant")
        return build_request("anthropic", calls, wrap_blocks(*results), metadata={"user_id": ids})

    recorded = record_reply(build("ab", 0, (0, 1)))
    found = find_answer(recorded, build("xy", 0, (1, 0), cache_control={"type": "ephemeral"}))
    assert (found.row, list(found.setup_changes), list(found.leniencies)) == (0, [], [])
    assert find_answer(recorded, build("ab", 1, (0, 1))) is None


def test_an_agent_that_now_streams_need_not_send_back_what_a_rebuilt_reply_lacks():
    def build(stream, **reply_fields):
        reply = {"role": "assistant", "content": "Done."} | reply_fields
        return build_request("responses", reply, {"role": "user", "content": "Thanks."}, stream=stream)

    events = record_reply(build_request("responses")), record_reply(build(False, phase="final_answer"))
    for stream in True, False:
        tape = create_tape(*events)
        assert tape.take(build_request("responses", stream=stream), NO_PARENT).row == 0
        assert (tape.take(build(stream), NO_PARENT) is not None) is stream


def format_response(schema):
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}


SETUPS = [
    {"model": "a"},
    {"model": "b"},
    {"model": "a", "temperature": 0.2},
    {"model": "a", "tools": define_tools("chat", "look")},
    {"model": "a", "response_format": format_response({"title": "One"})},
    {"model": "a", "response_format": format_response({"title": "Two"})},
]


@given(st.permutations(range(len(SETUPS))), st.booleans(), st.sampled_from([{}, {"user": "u"}, {"seed": 1}]))
def test_parallel_calls_get_their_own_replies_in_any_order(order, is_traced, new_fields):
    events = [record_reply(build_request("chat", **setup), str(index)) for index, setup in enumerate(SETUPS)]
    tape = create_tape(*(map(convert_to_trace, events) if is_traced else events))
    assert [
        tape.take(build_request("chat", **SETUPS[index] | new_fields), NO_PARENT).row for index in order
    ] == order


def test_a_call_gets_its_own_reply_after_a_changed_call_has_used_it():
    tape = create_tape(*(record_reply(build_request("chat", model=name)) for name in "ab"))
    changed, unchanged = (tape.take(build_request("chat", model=name), NO_PARENT) for name in "ca")
    assert (len(changed.setup_changes), unchanged.row, list(unchanged.setup_changes)) == (1, 0, [])


def test_without_traced_schemas_parallel_calls_get_the_replies_that_fit():
    events = [
        replace(convert_to_trace(record_reply(build_request("chat"), text)), start=1, end=9)
        for text in ('{"id": "7"}', '{"id": 7}')
    ]
    request = build_request("chat", response_format=format_response(INTEGER_SCHEMA))
    assert create_tape(*events).take(request, NO_PARENT).row == 1
    assert create_tape(events[0], replace(events[1], start=10, end=19)).take(request, NO_PARENT).row == 0


@pytest.mark.parametrize("is_traced", [False, True])
@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"model": "n"}, "The model is “n”, and was “m” in the recording."),
        ({"temperature": 1.5}, "The setting temperature is 1.5, and was 0 in the recording."),
        ({"temperature": None}, "The setting temperature is not set, and was 0 in the recording."),
        ({"tools": []}, "The tool look is no longer offered."),
        (
            {"tools": define_tools("chat", "look", schema=INTEGER_SCHEMA)},
            "In the definition of look, parameters.properties.id.type is “integer”, "
            "and was “string” in the recording.",
        ),
    ],
)
def test_a_changed_setup_is_described(fields, expected, is_traced):
    setup = {"temperature": 0, "tools": define_tools("chat", "look")}
    recorded = record_reply(build_request("chat", **setup))
    found = find_answer(
        convert_to_trace(recorded) if is_traced else recorded, build_request("chat", **setup | fields)
    )
    assert [describe_setup_change(change, lambda value: value) for change in found.setup_changes] == [
        expected
    ]
    assert not found.conflicts


def configure_gemini_calls(**config):
    return {"toolConfig": {"functionCallingConfig": config}}


ALLOWED = {"type": "allowed_tools"}
RULED_OUT_CALLS = [
    *((dialect, {"tools": define_tools(dialect, "other")}, "no longer offered") for dialect in PATHS),
    *(
        (dialect, {"tools": define_tools(dialect, "get_order", schema=INTEGER_SCHEMA)}, "schema")
        for dialect in PATHS
    ),
    ("chat", {"tool_choice": "none"}, "is none"),
    ("chat", {"tool_choice": {"type": "function", "function": {"name": "other"}}}, "only other"),
    (
        "chat",
        {
            "tool_choice": ALLOWED
            | {"allowed_tools": {"mode": "auto", "tools": define_tools("chat", "other")}}
        },
        "only other",
    ),
    ("chat", {"parallel_tool_calls": False}, "parallel"),
    ("chat", {"max_completion_tokens": 29}, "30 tokens"),
    ("chat", {"n": 2}, "n is 2"),
    (
        "responses",
        {"tool_choice": ALLOWED | {"mode": "auto", "tools": define_tools("responses", "other")}},
        "only other",
    ),
    ("responses", {"max_output_tokens": 16}, "30 tokens"),
    ("anthropic", {"tool_choice": {"type": "none"}}, "is none"),
    ("anthropic", {"tool_choice": {"type": "tool", "name": "other"}}, "only other"),
    ("anthropic", {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}, "parallel"),
    ("gemini", configure_gemini_calls(mode="NONE"), "is none"),
    ("gemini", configure_gemini_calls(mode="ANY", allowedFunctionNames=["other"]), "only other"),
    ("gemini", {"generationConfig": {"maxOutputTokens": 1}}, "30 tokens"),
]
RULED_OUT_TEXTS = [
    ("chat", {"stop": "7"}, "stop sequence"),
    ("chat", {"tool_choice": "required"}, "requires one"),
    ("chat", {"response_format": format_response(INTEGER_SCHEMA)}, "response schema"),
    ("responses", {"text": {"format": {"type": "json_schema", "schema": INTEGER_SCHEMA}}}, "response schema"),
    ("anthropic", {"stop_sequences": ["7"]}, "stop sequence"),
    ("anthropic", {"tool_choice": {"type": "any"}}, "requires one"),
    (
        "anthropic",
        {"output_config": {"format": {"type": "json_schema", "schema": INTEGER_SCHEMA}}},
        "response schema",
    ),
    ("gemini", {"generationConfig": {"responseSchema": {"type": "ARRAY"}}}, "response schema"),
    ("gemini", {"generationConfig": {"candidateCount": 3}}, "n is 3"),
]


@pytest.mark.parametrize(
    ("dialect", "fields", "reason", "parts"),
    [(*case, [CALL, SECOND_CALL]) for case in RULED_OUT_CALLS]
    + [(*case, ['{"id": "7"}']) for case in RULED_OUT_TEXTS],
)
def test_a_request_rules_out_a_reply_only_if_the_recorded_request_did_not(dialect, fields, reason, parts):
    setup = {"tools": define_tools(dialect, "get_order", "other")}
    request = build_request(dialect, **setup | fields)
    found = find_answer(record_reply(build_request(dialect, **setup), *parts, usage=Usage(9, 30)), request)
    assert found.conflicts
    assert all(reason in conflict.reason and conflict.is_certain for conflict in found.conflicts)
    # The provider ignored the setting in the recording too.
    recorded = record_reply(request, *parts, usage=Usage(9, 30))
    for original in recorded, convert_to_trace(recorded):
        conflicts = find_answer(original, build_request(dialect, **setup | fields, temperature=0)).conflicts
        assert not any(conflict.is_certain for conflict in conflicts)


def test_a_reply_that_was_cut_off_is_ruled_out_by_a_higher_limit():
    recorded = record_reply(build_request("chat", max_tokens=5), finish="length", usage=Usage(9, 5))
    (conflict,) = find_answer(recorded, build_request("chat", max_tokens=500)).conflicts
    assert conflict.reason == "it was cut off at 5 tokens, and max_tokens is now 500"


def test_several_choices_are_ruled_out_by_a_request_for_one():
    recorded = record_reply(
        build_request("chat", n=2), other_choices=[Choice(say("assistant", "Or this."), "stop")]
    )
    assert not find_answer(convert_to_trace(recorded, settings={}), build_request("chat", n=2)).conflicts
    assert find_answer(convert_to_trace(recorded, settings={}), build_request("chat")).conflicts[0].is_certain


@pytest.mark.parametrize(
    "tools", [define_tools("chat", "other"), define_tools("chat", "get_order", schema=INTEGER_SCHEMA)]
)
def test_a_model_error_in_a_trace_without_schemas_is_no_miss(tools):
    request = build_request("chat", tools=tools)
    found = find_answer(convert_to_trace(record_reply(request, CALL), tools=[]), request)
    assert [conflict.is_certain for conflict in found.conflicts] == [False]


def test_a_tool_that_ran_in_the_trace_was_offered():
    recorded = convert_to_trace(record_reply(build_request("chat"), CALL))
    tape = create_tape(recorded, tool("get_order", {"id": "7"}, "found"))
    assert (
        tape.take(build_request("chat", tools=define_tools("chat", "other")), NO_PARENT)
        .conflicts[0]
        .is_certain
    )


@pytest.mark.parametrize(
    ("recorded_text", "actual_text", "is_match"),
    [
        ("Now: 2026-03-02T10:00:01+00:00", "Now: 2026-03-02T10:00:40+00:00", True),
        ("It is Monday, 11:00.", "It is Monday, 05:00.", True),
        ("Today is March 2, 2026.", f"Today is {datetime.now(UTC):%B %d, %Y}.", True),
        ("Refund until 2026-03-31.", "Refund until 2026-04-30.", False),
        ("Refund until 2026-03-02.", "Refund until 2025-03-02.", False),
        ("Ordered on 2025-01-01.", "Ordered on 2026-03-02.", False),
    ],
)
def test_only_a_current_time_may_differ_from_a_trace(recorded_text, actual_text, is_match):
    start = int(datetime(2026, 3, 2, 10, tzinfo=UTC).timestamp()) * 10**9
    recorded = model([say("user", recorded_text)], "Done.", start=start, end=start + 10**9)
    found = find_answer(recorded, model([say("user", actual_text)]))
    assert (found is not None) is is_match
    assert not found or [leniency.notice_key for leniency in found.leniencies] == ["clock"]


def test_a_system_prompt_that_the_trace_lacks_is_reported():
    request = build_request("anthropic", system="Never refund.")
    found = find_answer(convert_to_trace(record_reply(build_request("anthropic"))), request)
    assert [leniency.notice_key for leniency in found.leniencies] == ["the system prompt"]


def test_a_block_that_the_trace_holds_is_compared():
    recorded = convert_to_trace(record_reply(INPUTS["messages[1].content[0].title"]("low")))
    assert find_answer(recorded, INPUTS["messages[1].content[0].title"]("low"))
    assert find_answer(recorded, INPUTS["messages[1].content[0].title"]("high")) is None


def test_traced_arguments_match_by_value_and_the_most_specific_call_wins():
    tape = create_tape(
        tool("refund", {"id": "7"}, "full"), tool("refund", {"id": "7", "amount": 120}, "part")
    )
    assert (
        tape.take(tool("refund", {"id": "7", "amount": "120.00", "notify": True}), NO_PARENT).event.output
        == "part"
    )
    assert tape.take(tool("refund", {"id": "07"}), NO_PARENT) is None
