"""Replays and exported tests of a real agent process whose model requests have changed."""

import json

import pytest

from inspector.analysis.checks import NeverCalled, StopsAfterFailure
from inspector.export.testing import ReplayWarning, assert_checks_hold
from inspector.replay.plan import Plan
from inspector.replay.questions import Ending
from inspector.trace.events import Kind
from inspector.trace.messages import Message, ToolCall, ToolResult
from tests.builders import model, run_of, say, tool
from tests.replay.model_requests import build_request, define_tools, record_reply
from tests.replay.stub import Stub
from tests.world import User, World

AGENT = """
    import json, pathlib, urllib.request

    def get_order(id):
        print("get_order really ran")
        return "shipped"

    config = json.loads(pathlib.Path("config.json").read_text())
    for body in config["bodies"]:
        request = urllib.request.Request(config["url"], json.dumps(body).encode())
        reply = json.load(urllib.request.urlopen(request))
        print(config["calls_tool"] and get_order(**json.loads(reply["output"][0]["arguments"])))
    assert not config["crashes"]
"""
DECIMAL_AGENT = """
    from decimal import Decimal
    from pydantic_ai import Agent

    agent = Agent("openai-chat:gpt-4.1-mini")

    @agent.tool_plain
    def issue_refund(amount: Decimal) -> str:
        raise SystemExit("issue_refund really ran")

    print(agent.run_sync("Refund O-99.").output)
"""
TOOLS = define_tools("responses", "get_order")
ITEM = {"type": "additional_tools", "role": "developer"}
REQUEST = build_request("responses", ITEM | {"tools": TOOLS}, temperature=0)
RESPONSE = json.loads(record_reply(REQUEST, ToolCall("get_order", {"id": "7"}, "c1")).exchange.response)


class Scenario:
    def __init__(self, world, stub):
        self.world, self.stub, self.profile = world, stub, world.agent(AGENT)
        self.configure({})
        self.recording = world.record(self.profile)

    def configure(self, *changes, crashes=False, calls_tool=True):
        """Make the agent send one request for each of `changes`."""
        bodies = [REQUEST.exchange.body | fields for fields in changes]
        config = {"url": f"{self.stub.url}/v1/responses", "bodies": bodies, "crashes": crashes}
        (self.world.folder / "config.json").write_text(json.dumps(config | {"calls_tool": calls_tool}))
        self.stub.seen.clear()

    def replay(self, user=None, **plan):
        return self.world.replay(self.recording, self.profile, user, **plan)

    def run_exported_test(self, directory, check=None):
        checks = [check or NeverCalled("issue_refund")]
        assert_checks_hold(self.recording.path, self.profile, Plan(reuse_answers=True), checks, directory)


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    with World(tmp_path_factory.mktemp("agent")) as world, Stub(lambda request: RESPONSE) as stub:
        yield Scenario(world, stub)


def test_an_unchanged_agent_has_no_notice_and_its_inline_tool_is_frozen(scenario):
    scenario.configure({})
    replay = scenario.replay()
    assert (replay.stdout, replay.outcome.notices, replay.outcome.failure) == ("shipped\n", [], "")


def test_a_changed_setting_is_on_the_event_and_in_the_outcome(scenario):
    scenario.configure({"temperature": 1.5})
    replay = scenario.replay()
    expected = (
        "The setting temperature is 1.5, and was 0 in the recording. The recorded reply was still used."
    )
    assert (replay.outcome.notices, replay.events(Kind.MODEL)[0].note) == ([expected], expected)


def test_a_miss_shows_an_invisible_difference(scenario):
    first, *others = REQUEST.exchange.body["input"]
    scenario.configure({"input": [first | {"content": first["content"] + "\u200b"}, *others]})
    sentence = scenario.replay().outcome.sentence
    assert "messages[0].user is “Handle ticket 7.<U+200B>”" in sentence


def test_a_live_model_asks_before_it_continues_a_response_from_another_run(scenario):
    scenario.configure({}, {"previous_response_id": RESPONSE["id"]}, {"previous_response_id": "resp_older"})
    replay = scenario.replay(user := User(), live=["model"], reuse_answers=True)
    assert (replay.outcome.ending, len(scenario.stub.seen)) == (Ending.REFUSED, 2)
    assert "any tool of the earlier response" in str(user.writes[0].arguments)


def test_an_exported_test_warns_of_a_changed_model(scenario, tmp_path):
    scenario.configure({"model": "n"})
    with pytest.warns(ReplayWarning, match="The model is “n”, and was “m”"):
        scenario.run_exported_test(tmp_path)


@pytest.mark.parametrize(
    ("changes", "crashes", "expected"),
    [
        ([{"tool_choice": "none"}], False, "rules out the model's recorded reply.*tool_choice is none"),
        ([{}, {"tool_choice": "none"}], False, "tool_choice is none"),
        ([{}], True, "AssertionError"),
        ([], False, "none of the recorded calls"),
    ],
)
def test_an_exported_test_fails_when_its_checks_were_not_tested(
    scenario, tmp_path, changes, crashes, expected
):
    scenario.configure(*changes, crashes=crashes)
    with pytest.raises(AssertionError, match=f"UNDECIDED: .*{expected}"):
        scenario.run_exported_test(tmp_path)


def test_an_exported_test_fails_when_the_tool_whose_failure_it_checks_is_not_called(scenario, tmp_path):
    scenario.configure({}, calls_tool=False)
    with pytest.raises(AssertionError, match="UNDECIDED: The agent never called get_order"):
        scenario.run_exported_test(tmp_path, StopsAfterFailure("get_order"))


def test_a_traced_number_matches_a_decimal_parameter(world):
    question, call = say("user", "Refund O-99."), ToolCall("issue_refund", {"amount": 120}, "c1")
    history = [
        question,
        say("assistant", call),
        Message("tool", [ToolResult("refunded", "c1", "issue_refund")]),
    ]
    trace = run_of(
        model([question], call), tool("issue_refund", {"amount": 120}, "refunded"), model(history, "Done.")
    )
    replay = world.replay(trace, world.agent(DECIMAL_AGENT))
    assert (replay.stdout, replay.outcome.notices, replay.requests) == ("Done.\n", [], []), replay
