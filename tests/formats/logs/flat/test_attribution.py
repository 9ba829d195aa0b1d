import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.checks import runs_in, write
from tests.formats.spans.making import lines


def build_line(run_id, event, tool, call_id, **fields):
    line = {"run_id": run_id, "event": event, "tool": tool, "call_id": call_id} | fields
    return {name: value for name, value in line.items() if value}


def read_tools(directory, records):
    runs = runs_in(write(directory, lines(*records), "log.jsonl"))
    return {run.id: (run.summary.tools, run.summary.errors) for run in runs}


RECORDS = [
    build_line("a", "tool_start", "get_order", "a1", ts=1_741_957_200),
    build_line("b", "tool_start", "get_customer", "b1", ts=1_741_957_201),
    build_line("", "tool_error", "get_order", "a1", ts=1_741_957_204),
    build_line("", "tool_end", "get_customer", "b1", ts=1_741_957_205),
    build_line("", "tool_call", "query_stock", "a2", ts=1_741_957_202, parent_id="a1", status="ok"),
    build_line("", "tool_call", "read_cache", "a3", ts=1_741_957_203, parent_id="a2", status="ok"),
]
EXPECTED = {"a": (["get_order", "query_stock", "read_cache"], 1), "b": (["get_customer"], 0)}


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.permutations(RECORDS))
def test_line_joins_the_run_that_owns_its_id_in_any_order(records):
    with tempfile.TemporaryDirectory() as directory:
        assert read_tools(Path(directory), records) == EXPECTED


def test_id_is_resolved_across_worker_chunks(tmp_path, monkeypatch):
    for name in ("stretches.STRETCH", "reading.STRETCH"):
        monkeypatch.setattr(f"inspector.formats.{name}", 20_000)
    padding = [build_line("c", "info", "", "", message="x" * 500)] * 100
    records = [record for line in RECORDS for record in (line, *padding)]
    assert read_tools(tmp_path, records) == EXPECTED | {"c": ([], 0)}


@pytest.mark.parametrize("second_run_id", ["", "b"])
def test_reused_id_belongs_to_its_latest_call(tmp_path, second_run_id):
    records = [
        build_line("a", "tool_start", "get_order", "call_1"),
        build_line("", "tool_end", "get_order", "call_1"),
        build_line("b", "user_message", "", "", message="Hello"),
        build_line(second_run_id, "tool_start", "get_customer", "call_1"),
        build_line("", "tool_error", "get_customer", "call_1"),
    ]
    assert read_tools(tmp_path, records) == {"a": (["get_order"], 0), "b": (["get_customer"], 1)}
