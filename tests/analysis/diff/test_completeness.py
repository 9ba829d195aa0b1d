import json

import pytest

from inspector.analysis.diff.runs import diff_runs
from inspector.cli.main import main
from inspector.formats.thaw.writer import save_runs
from inspector.providers.exchanges import read_call
from inspector.trace.events import Event, Exchange, Kind
from inspector.trace.messages import ToolSchema
from tests.analysis.diff.stories import diff_of, places
from tests.builders import model, run_of, say, tool
from tests.formats.checks import runs_in, write
from tests.formats.spans import making

STEP = {"run_id": "t-7", "action": "issue_refund", "status": "ok", "timestamp": "2025-03-14T13:00:00Z"}
LOG = making.lines(STEP, STEP)
CUT_JSON = json.dumps([{"role": "user", "content": "Refund it. " * 40}])[:256]


@pytest.mark.parametrize("is_first", [True, False])
def test_truncated_file_is_never_the_same(tmp_path, capsys, is_first):
    paths = [str(write(tmp_path, LOG, "intact.jsonl")), str(write(tmp_path, LOG + LOG[:40], "cut.jsonl"))]
    paths = paths[::-1] if is_first else paths
    assert main(["diff", *paths, "--json"]) == 2
    result = json.loads(capsys.readouterr().out)
    assert (result["same"], result["first_difference"], len(result["warnings"])) == (False, None, 1)
    assert main(["diff", *paths]) == 2
    assert capsys.readouterr().out == (
        f"Warning: {result['warnings'][0]}\n"
        "No difference was found, but part of the input is missing, so the runs may still differ.\n"
    )
    assert result["warnings"][0].startswith("cut.jsonl: 1 record could not be read. Line 3")


def test_warnings_without_data_loss_leave_the_verdict(tmp_path):
    write(tmp_path, LOG + "Traceback (most recent call last):\n", "log.jsonl")
    write(tmp_path, "Notes on this ticket.\nNothing else.\n", "notes.txt")
    diff = diff_runs(runs_in(tmp_path)[0], runs_in(tmp_path)[0])
    assert (diff.same, len(diff.warnings)) == (True, 2)


@pytest.mark.parametrize(
    "fields",
    [
        {"attributes": making.llm([making.user("Hi")], making.answer("Hello")), "droppedAttributesCount": 3},
        {"attributes": making.llm([making.user("__REDACTED__")], making.answer("Hello"))},
        {"attributes": {"gen_ai.operation.name": "chat", "gen_ai.input.messages": CUT_JSON}},
        {"attributes": making.tool("get_order", {"id": 7}, CUT_JSON)},
    ],
)
def test_identically_cut_calls_are_not_the_same(fields):
    diff = diff_runs(*(making.runs_of(making.span("call", **fields))[0] for _ in range(2)))
    assert (diff.same, diff.differences) == (False, [])
    assert diff.warnings[0] == "In the first run, part of the content is missing or cut off at step 1."


def test_notices_are_passed_on():
    diff = diff_runs(run_of(tool("look")), run_of(tool("look"), notices=["A child was not watched."]))
    assert diff.warnings == ["In the second run: A child was not watched."]


@pytest.mark.parametrize(
    ("left", "right", "field"),
    [
        (({"id": "msg_01AbCdEfGh"}, "ok"), ({"id": "msg_02XyZaBcDe"}, "ok"), "arguments.id"),
        (
            ({"idempotency_key": "9f86d081884c7d65", "n": 1}, "ok"),
            ({"n": 1}, "ok"),
            "arguments.idempotency_key",
        ),
        (({"id": "R-1"}, {"request_id": "R-1"}), ({"id": "R-1"}, {"request_id": "R-2"}), "request_id"),
        (({}, {"request_id": "R-1"}), ({}, {"request_id": None}), "request_id"),
        (({}, {"took": "a refund"}), ({}, {"took": "a voucher"}), "took"),
    ],
)
def test_default_rules_do_not_hide_data(left, right, field):
    assert places(diff_of([tool("get_item", *left)], [tool("get_item", *right)])) == [("get_item", field)]


def test_custom_fields_of_a_log_line_are_compared(tmp_path):
    def read_log(name, **fields):
        return runs_in(write(tmp_path, making.lines(STEP | {"result": "done"} | fields), name))[0]

    original = read_log("a.jsonl", amount=42, pid=1, call_id="a", duration_ms=5)
    assert diff_runs(original, read_log("b.jsonl", amount=42, pid=2, call_id="b", duration_ms=9)).same
    changed = read_log("c.jsonl", amount=420, pid=1, call_id="a", duration_ms=5)
    assert places(diff_runs(original, changed)) == [("issue_refund", "attributes.amount")]


def build_model_call(*, system=True, tools=("get_order", "escalate"), effort="low"):
    event = model([*([say("system", "Be careful.")] if system else []), say("user", "Hi")], "Hello")
    event.call.tools, event.call.settings = list(map(ToolSchema, tools)), {"reasoning_effort": effort}
    return event


@pytest.mark.parametrize(
    ("traced", "recorded", "fields"),
    [
        (build_model_call(), build_model_call(system=False), ["messages[0].system"]),
        (build_model_call(system=False), build_model_call(), []),
        (build_model_call(), build_model_call(tools=["get_order"]), ["tools.escalate"]),
        (build_model_call(tools=[]), build_model_call(), []),
        (build_model_call(), build_model_call(effort="high"), ["settings.reasoning_effort"]),
        (tool("pay", {"amount": 120, "to": "C-1"}), tool("pay", {"amount": "120.00", "to": "C-1"}), []),
        (tool("get", {}, "Order(total=42.5, id=7)"), tool("get", {}, {"total": 42}), ["result"]),
    ],
)
def test_trace_against_our_recording(traced, recorded, fields):
    diff = diff_runs(run_of(traced), run_of(recorded, recorded_here=True))
    assert [field for _, field in places(diff)] == fields


def build_chat_calls(*, name="zoe", strict=True, second_choice="Hi"):
    """Two consecutive calls. The second adds a message from `name`."""
    messages = [{"role": "user", "content": "Hello"}, {"role": "user", "content": "Help", "name": name}]
    tools = [{"type": "function", "function": {"name": "get_order", "strict": strict}}]
    choices = [
        {"index": index, "message": making.answer(text)} for index, text in enumerate(["Hi", second_choice])
    ]
    exchanges = [
        Exchange(
            method="POST",
            url="http://127.0.0.1/v1/chat/completions",
            body={"model": "m", "messages": messages[:count], "tools": tools},
            status=200,
            response=json.dumps({"choices": choices}),
        )
        for count in (1, 2)
    ]
    return [Event(kind=Kind.MODEL, name="m", exchange=each, call=read_call(each)) for each in exchanges]


@pytest.mark.parametrize(
    ("changed", "field"),
    [
        ({"name": "max"}, "request.messages[1].name"),
        ({"strict": False}, "tools.get_order.strict"),
        ({"second_choice": "No"}, "other_choices[0].reply.text"),
    ],
)
def test_all_of_a_model_exchange_is_compared(changed, field):
    assert diff_of(build_chat_calls(), build_chat_calls(**changed)).first.field == field


@pytest.mark.parametrize("form", ["html", "markdown"])
def test_report_passes_on_read_warnings(tmp_path, form):
    path, output_path = tmp_path / "case.thaw", tmp_path / "report.txt"
    save_runs(path, [run_of(tool("look"), id="original"), run_of(tool("look"), replay_of="original")])
    path.write_bytes(path.read_bytes() + b'{"t":"event","run":1,"ro')
    main(["export", str(path), "--as", form, "-o", str(output_path)])
    report = output_path.read_text()
    assert "the file is cut off here" in report
    assert "the runs may still differ" in report
