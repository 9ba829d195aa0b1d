import json

import pytest

from inspector.cli.main import main
from tests.formats.checks import write
from tests.formats.spans.making import hex_id, request, span, story

WARNING = "sample.json: 1 record could not be read. Line 2: it is not JSON."


@pytest.fixture
def trace(tmp_path):
    return str(write(tmp_path, json.dumps(request(*story())) + "\noops"))


def test_show_as_json(trace, capsys):
    assert main(["show", trace, "--json"]) == 0
    shown = json.loads(capsys.readouterr().out)
    (run,) = shown["runs"]
    assert isinstance(run.pop("findings"), list)
    assert run == {
        "id": hex_id(1, 32),
        "name": "agent",
        "status": "errors",
        "trace_ids": [hex_id(1, 32)],
        "events": 5,
        "model_calls": 2,
        "tool_calls": 1,
        "inferred_tool_calls": 0,
        "errors": 1,
        "tokens": 220,
        "tools": ["get_order"],
        "models": ["gpt-4o"],
        "notices": [],
    }
    assert "Line 2" in shown["warnings"][0]


def test_show_in_words_lets_no_trace_steer_the_terminal(tmp_path, capsys):
    main(["show", str(write(tmp_path, request(span("a\x1b[2Jb"))))])
    assert capsys.readouterr().out.splitlines() == [
        f"{hex_id(1, 32)}  OK  a [2Jb",
        "  1 event, 0 model calls, 0 tool calls, 0 errors, 0 tokens",
    ]


def test_search(trace, capsys):
    assert main(["search", trace, "it is LOST", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {
        "matches": [{"run": hex_id(1, 32), "event": 3, "excerpt": "It is lost."}],
        "warnings": [WARNING],
    }
    assert main(["search", trace, "O-7", "--limit", "2"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 2
    assert main(["search", trace, "O-8", "--json"]) == 1
    assert json.loads(capsys.readouterr().out) == {"matches": [], "warnings": [WARNING]}


def test_what_cannot_be_opened_is_one_line_and_status_two(tmp_path, capsys):
    assert main(["show", str(write(tmp_path, ""))]) == 2
    assert capsys.readouterr().err == "thawpoint: sample.json is empty.\n"
