from inspector.cli.main import main
from inspector.formats.thaw.writer import save_runs
from inspector.trace.redaction.rules import RedactionRules, load_rules
from tests.builders import model, run_of, say

API_KEY = "sk-proj-4fJ8a0Lm2QzX7vB1nT6yW3eR"


def test_keep_and_term_apply_to_one_export_and_never_keep_a_secret(tmp_path):
    source, output = tmp_path / "run.thaw", tmp_path / "case.thaw"
    request = "Send the heron order to help@shop.example and grace@navy.example."
    save_runs(source, [run_of(model([say("user", request)], "Done."))])
    options = ["--keep", "help@shop.example", "--keep", API_KEY, "--term", "heron", "--note", API_KEY]
    assert main(["export", str(source), "--as", "case", "-o", str(output), *options]) == 0
    exported = output.read_text()
    assert "help@shop.example" in exported
    assert [value for value in ("navy", "heron", API_KEY) if value in exported] == []
    assert load_rules() == RedactionRules()
