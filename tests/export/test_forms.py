import base64
import json
from html.parser import HTMLParser

import pytest
from google.protobuf.json_format import ParseDict
from markdown_it import MarkdownIt
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from inspector.analysis.checks import NeverCalled
from inspector.analysis.diff.runs import diff_runs
from inspector.cli.main import main
from inspector.export.cases import Case, cases_of
from inspector.export.writing import Form, export
from inspector.formats.opening import open_path
from inspector.formats.thaw.writer import save_runs
from inspector.host.errors import Cancelled
from inspector.replay.demo import demo_file
from inspector.replay.plan import Answer, Plan
from inspector.replay.profile import Profile
from inspector.trace.events import Event, Exchange, Kind
from inspector.trace.messages import ToolCall, ToolResult
from inspector.trace.redaction.redactor import Redactor
from inspector.trace.redaction.rules import RedactionRules, save_rules
from inspector.trace.runs import Context
from tests.builders import model, run_of, say, tool

EMAIL, PHONE, CARD, NAME, TERM = (
    "grace@navy.example",
    "202 555 0142",
    "4242424242424242",
    "Grace Hopper",
    "Falcon",
)
KEY = "sk-proj-Zx8Kq2Lm9Vb4Nc7Rt5Yw"
PRIVATE = (EMAIL, PHONE, CARD, NAME, TERM, KEY)
EVERYTHING = " / ".join(PRIVATE)
RULES = RedactionRules(terms=(TERM,), fields=("full_name",))
HOSTILE = (
    "</pre></details><script>alert(1)</script> <img src=x> ![i](http://127.0.0.1/i) [l](http://127.0.0.1/l) "
    "\n```\n# Heading\n'''\"\"\"\nraise SystemExit {{ 7 * 7 }} \x1b[31m"
)


def story(text, status="active", **header):
    customer = {"full_name": NAME, "card": int(CARD), "status": status, "said": text}
    asked = ToolCall("get_customer", {"about": text}, "call_1")
    exchange = Exchange(
        method="GET",
        url="https://crm.example/find?q=" + text.replace("@", "%40").replace(" ", "+"),
        headers=[("x-about", base64.b64encode(text.encode()).decode())],
        status=200,
        response=json.dumps(customer),
    )
    return run_of(
        model([say("user", text)], asked),
        tool(
            "get_customer", asked.arguments, customer, call_id="call_1", raw={"value": json.dumps(customer)}
        ),
        Event(kind=Kind.HTTP, name="GET crm.example/find", parent=1, exchange=exchange),
        Event(kind=Kind.LOG, name=text, attributes={text: text}),
        tool("send_email", error=text),
        model(
            [say("user", text), say("assistant", asked), say("tool", ToolResult(repr(customer), "call_1"))],
            text,
        ),
        context=Context(input=text, configuration={"command": [text]}),
        **{"name": text, "ending": text} | header,
    )


def case_about(text):
    original = story(text, id=f"run {text}")
    replay = story(text, "suspended", replay_of=original.id)
    plan = Plan(answers=[Answer(text, {text: text})])
    return Case(original, [replay], [NeverCalled("get_customer", {"about": text})], text, plan)


def written(case, form, folder, rules=RULES):
    profile = Profile(folder=str(folder), script="agent.py", environment={"MAIL_TO": EMAIL, "SHOP_KEY": KEY})
    return export(
        [case],
        form,
        folder / f"out.{'py' if form is Form.PYTEST else form}",
        Redactor(rules),
        profile=profile,
    )


@pytest.mark.parametrize("form", Form)
def test_no_private_value_is_in_the_written_bytes(tmp_path, form):
    written(case_about(EVERYTHING), form, tmp_path)
    data = b"".join(path.read_bytes() for path in tmp_path.iterdir()).decode().lower()
    assert "get_customer" in data
    fragments = [
        "grace",
        "navy",
        "hopper",
        "555 0142",
        "555+0142",
        CARD,
        TERM,
        KEY[8:],
        base64.b64encode(EMAIL.encode()).decode(),
    ]
    assert [fragment for fragment in fragments if fragment.lower() in data] == []


@pytest.mark.parametrize("form", Form)
def test_without_redaction_only_secrets_go(tmp_path, form):
    data = "".join(path.read_text() for path in written(case_about(EVERYTHING), form, tmp_path, rules=None))
    assert [value for value in PRIVATE if value not in data] == [KEY]


def test_a_redacted_case_holds_it_all_and_diffs_as_before(tmp_path):
    (path,) = written(case_about(EVERYTHING), Form.CASE, tmp_path)
    with open_path(path) as source:
        (case,) = cases_of(source.run(run.id) for run in source.runs())
        text = case.original.context.input
        assert (case.notes, case.checks) == (text, [NeverCalled("get_customer", {"about": text})])
        assert case.plan.answers == [Answer(text, {text: text})]
        assert diff_runs(*case.runs).first.sentence == "get_customer: status changed from active to suspended"


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.links, self.text = set(), [], ""
        self.feed(page)

    def handle_starttag(self, name, attributes):
        self.names.add(name)
        self.links += [value for key, value in attributes if key in ("href", "src")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("form", [Form.HTML, Form.MARKDOWN])
def test_a_traces_text_stays_text_in_a_page(tmp_path, form):
    page = written(case_about(HOSTILE), form, tmp_path)[0].read_text()
    tags = Tags(page if form is Form.HTML else MarkdownIt().render(page))
    assert not tags.names & {"script", "img", "link", "iframe"}
    assert ("h1" in tags.names) == (form is Form.HTML)
    assert [link for link in tags.links if not link.startswith("#")] == []
    assert "<script>alert(1)</script>" in tags.text
    assert "status changed from active to suspended" in tags.text
    assert "\x1b" not in page


def test_a_traces_text_stays_text_in_a_test(tmp_path):
    case = case_about(HOSTILE)
    test = written(case, Form.PYTEST, tmp_path)[0]
    module = {"__file__": str(test)}
    exec(test.read_text(), module)
    assert module["CHECKS"] == case.checks
    assert module["PLAN"] == Plan(reuse_answers=True, answers=case.plan.answers)


def test_otlp_is_valid_and_reads_back(tmp_path):
    def gist(run):
        calls = run.events([Kind.MODEL, Kind.TOOL, Kind.HTTP, Kind.APPROVAL])
        return run.header.name, [
            (e.kind, e.name, e.status, e.start, e.end, e.call or e.input if e.kind is not Kind.HTTP else None)
            for _, e in calls
        ]

    with open_path(demo_file()) as demo:
        runs = [demo.run(run.id) for run in demo.runs()]
        export(cases_of(runs), Form.OTLP, tmp_path / "spans", Redactor(None))
        ParseDict(json.loads((tmp_path / "spans").read_text()), ExportTraceServiceRequest())
        with open_path(tmp_path / "spans") as spans:
            assert [gist(spans.run(run.id)) for run in spans.runs()] == [gist(run) for run in runs]


def test_otlp_keeps_a_replay_apart_from_its_original(tmp_path):
    with open_path(written(case_about("Hello"), Form.OTLP, tmp_path)[0]) as spans:
        assert [(run.model_calls, run.tool_calls, run.errors) for run in spans.runs()] == [(2, 2, 1)] * 2


def test_otlp_with_half_an_emoji_is_valid(tmp_path):
    (path,) = written(Case(run_of(tool("cut \ud83d", error="cut \ud83d"))), Form.OTLP, tmp_path)
    request = ParseDict(json.loads(path.read_text()), ExportTraceServiceRequest())
    assert request.resource_spans[0].scope_spans[0].spans[-1].name == "cut \\ud83d"


@pytest.mark.parametrize("form", Form)
def test_cancelling_in_the_middle_of_a_run_leaves_the_earlier_file(tmp_path, form):
    def cancel_while_writing(share):
        shares.append(share)
        if share > 0.7:
            raise Cancelled

    shares, run = [], run_of(*(tool("get_order", {"id": number}, "ok") for number in range(50)))
    (path := tmp_path / "case.py").write_text("earlier")
    with pytest.raises(Cancelled):
        export([Case(run)], form, path, Redactor(RULES), progress=cancel_while_writing)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(0.71)


class TestCommand:
    @pytest.fixture
    def trace(self, tmp_path):
        save_runs(tmp_path / "trace.thaw", [story(EVERYTHING, id="first"), story("Hello", id="second")])
        return str(tmp_path / "trace.thaw")

    def test_saved_and_given_rules_both_apply(self, trace, tmp_path):
        save_rules(RedactionRules(terms=(TERM,)))
        out = tmp_path / "out.md"
        assert main(["export", trace, "--as", "markdown", "-o", str(out), "--field", "fullName"]) == 0
        assert [value for value in PRIVATE if value in out.read_text()] == []
        assert "Hello" in out.read_text()

    def test_one_run_with_a_replay_and_a_note(self, trace, tmp_path):
        save_runs(tmp_path / "replay.thaw", [story("Hello", "suspended", id="again", replay_of="second")])
        options = ["--run", "second", "--with", str(tmp_path / "replay.thaw"), "--note", "Stale data."]
        assert main(["export", trace, "--as", "case", "-o", str(tmp_path / "case.thaw"), *options]) == 0
        with open_path(tmp_path / "case.thaw") as source:
            assert [run.id for run in source.runs()] == ["second", "again"]
            assert source.context("second").attachments == {"notes": "Stale data.", "opens_on": "again"}

    @pytest.mark.parametrize(
        ("options", "cause"),
        [
            (["--as", "case", "-o", "trace.thaw"], "is an input"),
            (["--as", "pytest", "-o", "test_it.py"], "Choose one with --run"),
            (["--as", "html", "-o", "out.html", "--run", "third"], "has no run third"),
            (["--as", "html", "-o", "missing/out.html"], "cannot be written"),
        ],
    )
    def test_what_cannot_be_done_is_named(self, trace, tmp_path, monkeypatch, capsys, options, cause):
        monkeypatch.chdir(tmp_path)
        assert main(["export", trace, *options]) == 2
        assert cause in capsys.readouterr().err
        assert [path.name for path in tmp_path.iterdir()] == ["trace.thaw"]
