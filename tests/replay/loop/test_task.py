import pytest

from inspector.host.errors import ThawpointError
from inspector.replay.loop.destination import Destination
from inspector.replay.loop.launch import has_key, loop_profile, store_key
from inspector.replay.loop.task import task_of
from inspector.trace.messages import ToolCall, ToolSchema
from tests.builders import model, run_of, say, tool


def test_the_task_is_the_conversation_with_tools_and_says_what_is_missing():
    ticket = say("user", "Refund O-1")
    working = model([ticket], ToolCall("get_order", {"id": "O-1", "lines": [1]}))
    working.call.tools = [ToolSchema("web_search", hosted=True)]
    later = model([ticket, say("assistant", "Sure?"), say("user", "Yes")], "Done.")
    task, lacks = task_of(run_of(model([say("user", "Give this a title")], "Refund"), working, later))
    assert task.opening.messages == [ticket]
    assert task.later_turns == ["Yes"]
    [schema] = task.opening.tools
    assert schema.parameters["properties"] == {
        "id": {"type": "string"},
        "lines": {"type": "array", "items": {"type": "number"}},
    }
    assert all(word in " ".join(lacks) for word in ("no system prompt", "schema for get_order", "web_search"))


def test_a_trace_without_content_is_refused():
    with pytest.raises(ThawpointError, match="nothing to send"):
        task_of(run_of(model([]), tool("get_order")))


def test_a_key_is_for_one_address_and_never_in_the_profile():
    ours, other = Destination(model="m"), Destination(provider="compatible", url="https://example.com/v1")
    store_key(ours, "sk-only-for-openai")
    task, _ = task_of(run_of(model([say("user", "Hello")], "Hi")))
    assert (has_key(ours), has_key(other)) == (True, False)
    assert "sk-only" not in repr(loop_profile(ours, task))
    assert not loop_profile(other, task).secrets


@pytest.mark.parametrize("url", ["", "localhost:8080", "file:///etc", "http://me:key@host/v1", "http://h:x/"])
def test_an_unusable_address_is_refused(url):
    with pytest.raises(ThawpointError):
        Destination(provider="compatible", url=url).check_address()


def test_the_user_is_told_where_the_data_goes():
    def told(url):
        return Destination(provider="compatible", url=url).where_data_goes()

    assert "to 127.0.0.1:8080 on this computer. Private" in told(" http://127.0.0.1:8080/v1/chat/completions")
    assert "to 127.0.0.1.example.com, unencrypted." in told("http://127.0.0.1.example.com/v1")
    assert "not redacted" in Destination(redact=False).where_data_goes()
    assert (
        Destination(provider="anthropic", url="http://stale").endpoint
        == "https://api.anthropic.com/v1/messages"
    )


def test_a_conversation_without_schemas_starts_before_its_first_tool_call():
    opening = [say("user", "I need a refund.")]
    question = model(opening, "For which order?")
    lookup = model(
        [*opening, question.call.reply, say("user", "O-77")], ToolCall("get_order", {"id": "O-77"})
    )
    task, _ = task_of(run_of(question, lookup))
    assert (task.opening.messages, task.later_turns) == (opening, ["O-77"])
    assert [schema.name for schema in task.opening.tools] == ["get_order"]
