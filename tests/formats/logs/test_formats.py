import io
import json
import tracemalloc
import zipfile

import pytest

from inspector.formats.opening import open_path
from inspector.host.errors import ThawpointError
from inspector.trace.events import Kind, Mark, Status, event_to_json
from inspector.trace.runs import RunStatus
from tests.formats.checks import check_format, check_mutations, events_of, write
from tests.formats.logs import samples
from tests.formats.logs.samples import ASKED, DONE, KEY, SAMPLES, USER, answers, asks, claude_line, lines
from tests.providers.conversations import BODIES, MESSAGES, TOOLS


@pytest.fixture(autouse=True)
def same_placeholders(monkeypatch):
    """A secret gets another placeholder at each opening, and these tests compare openings."""
    monkeypatch.setattr("inspector.trace.placeholders.secrets.token_bytes", bytes)


def outline(run):
    return [(event.kind.name, event.name, event.parent) for event in events_of(run)]


def opened(tmp_path, content):
    return open_path(write(tmp_path, content))


@pytest.mark.parametrize("name", SAMPLES)
def test_no_mutation_breaks_a_reader(tmp_path, name):
    check_mutations(tmp_path, SAMPLES[name])


@pytest.mark.parametrize(
    "name",
    [
        "messages",
        "messages, one a line",
        "messages under keys",
        "messages with times",
        "messages printed",
        "messages in a table",
        "requests and responses",
        "adk session",
        "tau-bench",
        "atif",
        "claude code",
        "codex",
        "inspect",
        "har",
        "vcr",
    ],
)
def test_one_story_reads_alike_in_every_format(tmp_path, name):
    run = check_format(tmp_path, SAMPLES[name])[0]
    (tool,) = events_of(run, Kind.TOOL)
    assert (tool.name, tool.input, tool.output, tool.status) == ("get_order", {"id": 7}, "kettle", Status.OK)
    assert [event.input for event in events_of(run, Kind.USER)] == [ASKED] == [run.context.input]
    last = events_of(run, Kind.MODEL)[-1].call
    assert last.reply.text == "Done."
    assert [message.role for message in last.messages[-3:]] == ["user", "assistant", "tool"]
    assert last.messages[-1].tool_results[0].name == "get_order"


@pytest.mark.parametrize(
    "name",
    [
        "atif",
        "swe-agent",
        "claude code",
        "codex",
        "codex output",
        "requests and responses",
        "inspect",
        "har",
        "vcr",
    ],
)
def test_tokens_are_counted_once(tmp_path, name):
    assert opened(tmp_path, SAMPLES[name]).runs()[0].tokens == 120


@pytest.mark.parametrize("dialect", BODIES)
def test_a_request_body_keeps_its_settings_and_schemas(tmp_path, dialect):
    (run,) = check_format(tmp_path, BODIES[dialect])
    (event,) = events_of(run, Kind.MODEL)
    assert (event.call.messages, event.call.reply, event.call.tools) == (MESSAGES[:2], MESSAGES[2], TOOLS)
    assert event.call.settings == {"temperature": 0.2, "max_tokens": 50}
    assert [tool.output for tool in events_of(run, Kind.TOOL)] == ["kettle", "mug"]


def test_a_request_with_no_reply_and_one_with_its_response(tmp_path):
    request = {"model": "m", "messages": [USER]}
    answered = {"request": request, "response": json.loads(samples.completion(DONE))}
    unanswered, whole = (
        events_of(run, Kind.MODEL)[0] for run in check_format(tmp_path, lines(request, answered))
    )
    assert (unanswered.status, unanswered.call.model, unanswered.call.reply) == (Status.UNFINISHED, "m", None)
    assert (whole.call.reply.text, whole.call.answered_by, whole.call.usage.input) == ("Done.", "m-1", 50)


def test_a_repeated_call_id_pairs_with_the_nearest_call(tmp_path):
    talk = [
        USER,
        asks("a", id=1),
        USER,
        asks("a", id=2),
        answers("a", "two"),
        asks("a", id=3),
        answers("a", "three"),
    ]
    tools = events_of(check_format(tmp_path, talk)[0], Kind.TOOL)
    assert [(tool.output, tool.status) for tool in tools] == [
        (None, Status.UNFINISHED),
        ("two", Status.OK),
        ("three", Status.OK),
    ]


def test_a_long_conversation_is_not_held_once_for_each_call(tmp_path):
    def peak(turns):
        talk = [message for turn in range(turns) for message in (asks(f"c{turn}"), answers(f"c{turn}"))]
        tracemalloc.start()
        source = opened(tmp_path, [USER, *talk])
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        run = source.run(source.runs()[0].id)
        assert len(run.event(2 * turns - 1).call.messages) == 2 * turns - 1
        return most

    peak(1)  # Imports.
    assert peak(2000) < 5 * peak(500)


def test_a_reward_of_zero_is_a_failed_run(tmp_path):
    runs = check_format(tmp_path, samples.TAU_BENCH)
    assert [(run.header.name, run.summary.status) for run in runs] == [
        ("Task 3, trial 0", RunStatus.FAILED),
        ("Task 3, trial 1", RunStatus.OK),
    ]


def test_swe_agent_commands_given_as_text_are_tool_calls(tmp_path):
    (run,) = check_format(tmp_path, samples.SWE_AGENT)
    assert [(tool.name, tool.output) for tool in events_of(run, Kind.TOOL)] == [
        ("get_order", "kettle"),
        ("submit", "a patch"),
    ]
    assert (run.context.input, run.summary.status) == (ASKED, RunStatus.FAILED)


def test_who_and_when_shows_the_blamed_step(tmp_path):
    (run,) = check_format(tmp_path, samples.WHO_AND_WHEN)
    assert [event.name for event in events_of(run) if "It guessed." in event.note] == ["Planner (thought)"]
    assert run.summary.status is RunStatus.FAILED


def test_claude_code_sub_agents_go_under_their_call(tmp_path):
    side = {"isSidechain": True}
    session = lines(
        claude_line(1, "user", ASKED),
        claude_line(2, "assistant", samples.uses("t", "Task"), reply="r1"),
        claude_line(3, "user", "Look it up", parent="", **side),
        claude_line(4, "assistant", "Found.", reply="r2", **side),
        claude_line(5, "user", samples.result("t", is_error=True), parent="u2"),
        claude_line(6, "assistant", "Done.", reply="r3"),
    )
    (run,) = check_format(tmp_path, session)
    assert outline(run) == [
        ("USER", "user", -1),
        ("MODEL", "m", -1),
        ("TOOL", "Task", -1),
        ("LOG", "task", 2),
        ("MODEL", "m", 2),
        ("MODEL", "m", -1),
    ]
    assert [len(event.call.messages) for event in events_of(run, Kind.MODEL)] == [1, 1, 3]
    assert run.event(2).status is Status.ERROR


def test_a_rewound_claude_code_session_forgets_the_dropped_turn(tmp_path):
    turns = [("user", "One"), ("assistant", "1"), ("user", "Two"), ("assistant", "2")]
    first = [claude_line(at, *turn, reply=f"r{at}") for at, turn in enumerate(turns, 1)]
    again = [claude_line(5, "user", "Three", parent="u2"), claude_line(6, "assistant", "3", reply="r6")]
    last = events_of(check_format(tmp_path, lines(*first, *again))[0])[-1]
    assert [message.text for message in last.call.messages] == ["One", "1", "Three"]


def test_a_codex_command_that_exits_badly_is_an_error(tmp_path):
    (run,) = check_format(tmp_path, samples.CODEX.replace("kettle", "Exit code: 2\\nOutput:\\nno such order"))
    (tool,) = events_of(run, Kind.TOOL)
    assert (tool.error.type, tool.error.message, run.context.revision) == (
        "Exit code 2",
        "no such order",
        "abc",
    )


def test_an_inspect_archive_reads_as_its_json_does(tmp_path):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("samples/1_epoch_1.json", json.dumps(samples.INSPECT_SAMPLE))
        members.writestr("header.json", json.dumps(samples.INSPECT_HEADER))
    for content in archive.getvalue(), samples.INSPECT:
        (run,) = check_format(tmp_path, content)
        assert (run.header.name, run.summary.status) == ("refunds, sample 1", RunStatus.FAILED)
        assert outline(run)[3:5] == [("TOOL", "get_order", 0), ("LOG", "sandbox exec", 3)]


def test_an_inspect_log_with_no_samples_says_so(tmp_path):
    with pytest.raises(ThawpointError, match="no samples"):
        opened(tmp_path, samples.INSPECT_HEADER)


@pytest.mark.parametrize("name", ["har", "vcr"])
def test_a_recording_has_each_exchange_and_no_secret(tmp_path, name):
    (run,) = check_format(tmp_path, SAMPLES[name])
    assert [event.name for event in events_of(run)] == [
        "user",
        "m",
        "m",
        "get_order",
        "GET shop.example/orders/{id}",
        "m",
    ]
    assert (run.event(1).error.message, run.event(3).marks) == ("Slow down", Mark.INFERRED)
    everything = json.dumps([event_to_json(event) for event in events_of(run)])
    assert KEY not in everything
    assert "hunter2" not in everything
    assert "H4sI" not in everything  # A packed body would hide the key from the masker.


def test_a_body_that_unpacks_without_end_costs_only_its_entry(tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.formats.logs.traffic.LARGEST_BODY", 2**20)
    entries = [
        samples.har_entry(9, "https://shop.example/", None, 200, " " * 2**21),
        *samples.HAR["log"]["entries"],
    ]
    source = opened(tmp_path, {"log": {"entries": entries}})
    assert source.runs()[0].model_calls == 3
    assert "more than 1 MB" in source.warnings[0]


@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        ("- request: {uri: [", "not valid YAML"),
        ("- " + "[" * 300, "nested more than"),
        ("- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "aliases"),
    ],
)
def test_a_cassette_keeps_what_comes_before_its_damage(tmp_path, tail, cause):
    source = opened(tmp_path, samples.VCR.replace("version: 1\n", tail))
    assert source.runs()[0].model_calls == 3
    assert cause in source.warnings[0]


@pytest.mark.parametrize("damage", ["{uri: [", "'open", "\x00", "a: b: c"])
def test_a_damaged_request_in_a_cassette_costs_that_request(tmp_path, damage):
    entries = [
        f"- request:\n    uri: http://h/{n}\n    body: {damage if n % 2 else 'a'}\n" for n in range(60)
    ]
    source = opened(tmp_path, "interactions:\n" + "".join(entries) + "version: 1\n")
    urls = [event.exchange.url for event in events_of(source.run(source.runs()[0].id))]
    assert urls == [f"http://h/{n}" for n in range(0, 60, 2)]
    assert "30 records could not be read. Line 5: it is not valid YAML" in source.warnings[0]


@pytest.mark.parametrize("heading", ["interactions: # Recorded.\n", "interactions:\r\n\n  # The first.\n"])
def test_comments_may_stand_before_a_cassettes_first_request(tmp_path, heading):
    sources = (
        opened(tmp_path, samples.VCR.replace("interactions:\n", top)) for top in (heading, "interactions:\n")
    )
    commented, plain = ([(run.events, run.tools) for run in source.runs()] for source in sources)
    assert commented == plain != []


def test_another_list_in_a_cassette_holds_no_requests(tmp_path):
    keys = ("drafts", "interactions", "drafts", "interactions", "drafts")
    lists = (f"{key}:\n- request:\n    uri: http://h/{n}\n" for n, key in enumerate(keys))
    source = opened(tmp_path, "".join(lists))
    urls = [event.exchange.url for event in events_of(source.run(source.runs()[0].id))]
    assert (urls, source.warnings) == (["http://h/1", "http://h/3"], [])


def test_a_yaml_tag_runs_nothing(tmp_path):
    tagged = f"- request: {{uri: 'http://h/', body: !!python/object/apply:os.mkdir ['{tmp_path}/made']}}\n"
    assert opened(tmp_path, "interactions:\n" + tagged).runs()[0].events == 1
    assert not (tmp_path / "made").exists()


def test_codexs_printed_output_has_each_command_once(tmp_path):
    (run,) = check_format(tmp_path, samples.CODEX_OUTPUT)
    (command,) = events_of(run, Kind.TOOL)
    assert (command.input, command.error.type, command.output) == (
        {"command": "make"},
        "Exit code 2",
        "No rule",
    )


def test_logged_calls_join_only_their_own_conversation(tmp_path):
    asked, done = (samples.completion(reply) for reply in (asks("a"), DONE))
    other = {"role": "user", "content": "Hello"}
    calls = [([USER], asked), ([other], done), ([other], done), ([USER, asks("a"), answers("a")], done)]
    runs = check_format(tmp_path, lines(*(samples.logged_call(*call) for call in calls)))
    assert [run.summary.model_calls for run in runs] == [2, 1, 1]


def test_a_claude_code_sub_agent_in_the_background_goes_under_its_call(tmp_path):
    said = [{"type": "text", "text": "Done."}]
    (run,) = check_format(
        tmp_path,
        lines(
            claude_line(1, "assistant", samples.uses("a", "Agent"), reply="r1"),
            claude_line(2, "user", samples.result("a")),
            claude_line(3, "assistant", said, reply="r2"),
            claude_line(4, "assistant", said, reply="r3", parent_tool_use_id="a"),
        ),
    )
    assert [parent for _, _, parent in outline(run)] == [-1, -1, -1, 1]


def test_an_inspect_tool_that_failed_has_the_result_that_the_model_saw(tmp_path):
    failed = {
        "event": "tool",
        "function": "get_order",
        "result": "",
        "error": {"type": "timeout", "message": "Late"},
    }
    (run,) = check_format(tmp_path, samples.INSPECT_HEADER | {"samples": [{"id": 1, "events": [failed]}]})
    assert (run.event(0).output, run.event(0).error.type) == ("Late", "timeout")
