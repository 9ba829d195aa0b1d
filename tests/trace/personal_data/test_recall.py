"""Recall and precision of the default rules, measured on the export of model-labelled transcripts."""

import json
import re

import pytest

from inspector.cli.main import main
from inspector.trace.placeholders import PLACEHOLDER
from tests.trace.personal_data.corpus import read_corpus


def contains_words(text, value):
    return bool(re.search(rf"(?<![0-9A-Za-z]){re.escape(value)}(?![0-9A-Za-z])", text))


def list_identifying_parts(label):
    value = label["value"]
    if label["kind"] == "name":
        return [value, *(word for word in re.split(r"[ ,-]+", value) if len(word) > 3)]
    if label["kind"] == "address":
        return [value, *(part for part in value.split(", ") if len(part) >= 8 and re.search("[0-9]", part))]
    return [value]


@pytest.mark.parametrize(
    ("corpus_name", "expected_lost"),
    [
        ("development", []),
        ("styles", []),
        ("channels", []),
        ("systems", ["Morgan Stanley", "Albert Heijn"]),
        ("abbreviations", ["44712093", "Ourocard Elo"]),
        ("desks", []),
    ],
)
def test_export_removes_private_values_and_keeps_operational_ones(tmp_path, corpus_name, expected_lost):
    transcripts, source, output = read_corpus(corpus_name), tmp_path / "source.json", tmp_path / "case.thaw"
    source.write_text(json.dumps([{"messages": transcript["messages"]} for transcript in transcripts]))
    assert main(["export", str(source), "--as", "case", "-o", str(output)]) == 0
    exported = PLACEHOLDER.sub("#", re.sub(r"\\+n", " ", output.read_text()))
    private = [label for transcript in transcripts for label in transcript["private"]]
    kept = [value for transcript in transcripts for value in transcript["keep"]]
    leaked = [
        label
        for label in private
        if any(contains_words(exported, part) for part in list_identifying_parts(label))
    ]
    assert len(leaked) <= 0.05 * len(private), leaked
    assert [value for value in kept if not contains_words(exported, value)] == expected_lost
