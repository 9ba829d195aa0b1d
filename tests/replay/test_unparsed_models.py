"""Tools stay frozen when the model's API has no parser, and so do Pydantic AI's output functions."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from inspector.replay.conducting.stage import RECORDER_VERSION
from inspector.replay.conducting.tool_schemas import find_offered_tools
from inspector.replay.conducting.tools import Tools
from inspector.replay.plan import OnMiss
from inspector.replay.questions import Ending
from inspector.replay.seal import seal_available
from inspector.trace.events import Kind
from tests.replay.stub import Stub

needs_seal = pytest.mark.skipif(not seal_available(), reason="This system has no seal.")

AGENT = """
    import json, os, urllib.request

    def get_balance(customer):
        print("tool code ran")
        return 310

    def other_name(customer):
        return get_balance(customer)

    def dispatch(name, arguments):
        return get_balance(**arguments) if name == "get_balance" else other_name(**arguments)

    tools = [{"toolSpec": {"name": os.environ["TOOL"], "inputSchema": {"json": {}}}}]
    body = json.dumps({"turns": [], "toolConfig": {"tools": tools}}).encode()
    request = urllib.request.Request(os.environ["MODEL_URL"] + "/think", body)
    call = json.load(urllib.request.urlopen(request))["toolUse"]
    print(dispatch(call["name"], call["input"]))
"""
OUTPUT_AGENT = """
    from pydantic import BaseModel
    from pydantic_ai import Agent, ModelRetry, RunContext, TextOutput
    from pydantic_ai.models.test import TestModel
    import os

    class Receipt(BaseModel):
        customer: str

    def file_refund(ctx: RunContext[dict], order_id: str) -> Receipt:
        print("output code ran")
        if not ctx.retry:
            raise ModelRetry("Try again.")
        return Receipt(customer=ctx.deps["customer"])

    def shout(text: str) -> str:
        print("output code ran")
        return text.upper()

    def get_plan(ctx: RunContext[dict]) -> str:
        return "gold"

    deps = {"customer": os.environ["CUSTOMER"]}
    agent = Agent(TestModel(), output_type=file_refund, tools=[get_plan])
    print(repr(agent.run_sync("Go.", deps=deps).output))
    print(Agent(TestModel(custom_output_text="ok"), output_type=TextOutput(shout)).run_sync("Go.").output)
"""


def record_with_tool(world, name):
    with Stub(lambda request: {"toolUse": {"name": name, "input": {"customer": "C-1"}}}) as stub:
        environment = {"MODEL_URL": stub.url, "TOOL": name}
        profile = world.agent(AGENT, interpreter=sys.executable, environment=environment)
        return world.record(profile), profile


def test_an_offered_tool_is_frozen(world):
    recorded, profile = record_with_tool(world, "get_balance")
    assert [event.name for event in recorded.events(Kind.TOOL)] == ["get_balance"]
    replay = world.replay(recorded, profile)
    assert (replay.stdout, replay.outcome.failure) == ("310\n", "")


def test_the_replay_stops_before_a_tool_without_a_function(world):
    recorded, profile = record_with_tool(world, "read_account")
    assert any("read_account was not found" in notice for notice in recorded.outcome.notices)
    replay = world.replay(recorded, profile)
    assert (replay.outcome.ending, replay.stdout) == (Ending.UNHOOKED, "")


@pytest.fixture
def older_recording(world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Tools, "list_unparsed_tools", lambda tools, request: None)
        recorded, profile = record_with_tool(world, "get_balance")
    del recorded.run.context.attachments[RECORDER_VERSION]
    return recorded, profile


def test_unfrozen_tool_code_needs_the_seal_or_a_confirmed_read(world, older_recording):
    recorded, profile = older_recording
    stopped = world.replay(recorded, profile, sealed=False)
    assert (stopped.outcome.ending, stopped.stdout) == (Ending.BLOCKED, "")
    assert "get_balance cannot be frozen" in stopped.outcome.failure
    confirmed = world.replay(recorded, replace(profile, reads=["get_balance"]), sealed=False)
    assert (confirmed.stdout, confirmed.outcome.failure) == (recorded.stdout, "")


@needs_seal
def test_a_miss_does_not_send_a_request_of_unfrozen_tool_code(world, older_recording):
    recorded, profile = older_recording
    with Stub(lambda request: {}) as gateway:
        source = AGENT.replace("return 310", f"urllib.request.urlopen('{gateway.url}/sms?text=hi')")
        changed = world.agent(source, interpreter=sys.executable, environment=profile.environment)
        replay = world.replay(recorded, changed, on_miss=OnMiss.LIVE)
    assert (replay.outcome.ending, gateway.seen) == (Ending.MISSED, [])


@needs_seal
def test_an_older_recording_replays_and_announces_the_tool_code(world, older_recording):
    recorded, profile = older_recording
    replay = world.replay(recorded, profile)
    assert (replay.stdout, replay.outcome.failure) == (recorded.stdout, "")
    assert any("The code of get_balance is not frozen" in notice for notice in replay.outcome.notices)


def test_output_functions_are_frozen_and_deps_are_matched(world):
    recorded = world.record(world.agent(OUTPUT_AGENT, environment={"CUSTOMER": "C-1"}))
    assert recorded.stdout.count("output code ran") == 3, recorded
    replay = world.replay(recorded, world.agent(OUTPUT_AGENT, environment={"CUSTOMER": "C-1"}))
    assert (replay.stdout, replay.outcome.notices) == ("Receipt(customer='C-1')\nOK\n", [])
    miss = world.replay(recorded, world.agent(OUTPUT_AGENT, environment={"CUSTOMER": "C-2"})).outcome.miss
    assert (miss.boundary, miss.field) == ("get_plan", "deps.customer")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"toolConfig": {"tools": [{"toolSpec": {"name": "a"}}, {"cachePoint": {}}]}}, ["a"]),
        ({"tools": [{"type": "function", "function": {"name": "a"}}]}, ["a"]),
        ({"message": "Hi", "tools": [{"name": "a", "description": "No parameters."}]}, ["a"]),
        ({"tools": [{"name": "a", "parameter_definitions": {}}]}, ["a"]),
        ({"request": {"tools": [{"function_declarations": [{"name": "a", "parameters": {}}]}]}}, ["a"]),
        ({"tools": [{"name": "hammer", "description": "Steel."}, "saw"]}, []),
    ],
)
def test_tool_schemas_are_found_in_any_dialect(body, expected):
    assert find_offered_tools(body) == expected


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.recursive(
        st.sampled_from([None, 1, "a"]),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.dictionaries(st.sampled_from(["tools", "name", "function", "parameters"]), inner)
        ),
        max_leaves=12,
    )
)
def test_any_body_yields_only_names_that_it_holds(body):
    assert find_offered_tools(body) in ([], ["a"])
