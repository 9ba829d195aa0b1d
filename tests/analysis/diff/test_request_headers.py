import uuid

import pytest
from msgspec.structs import replace

from inspector.analysis.diff.rules import DEFAULT_RULES, Rule, Values, load_rules, save_rules
from inspector.analysis.diff.runs import diff_runs
from inspector.formats.opening import open_path
from inspector.formats.thaw.writer import save_runs
from inspector.trace.events import Event, Exchange, Kind
from tests.builders import run_of, streamed, tool

HEADERS = {"host": "127.0.0.1", "x-tenant": "north", "authorization": "Bearer sk-test-4f9a8b7c6d5e4f3a"}
KEY_A, KEY_B, KEY_C = (str(uuid.UUID(int=number * 7**40, version=4)) for number in (1, 2, 3))


def build_request(headers, body=None):
    exchange = Exchange(method="POST", url="http://127.0.0.1/refunds", headers=[*headers.items()], body=body)
    return Event(kind=Kind.HTTP, name="POST localhost/refunds", exchange=exchange)


def build_model_call(headers):
    event = streamed("Hello")
    return replace(event, exchange=replace(event.exchange, headers=[*headers.items()]))


@pytest.fixture(params=["memory", "thaw"])
def compare(request, tmp_path):
    """Diff two lists of events, and return the sentences. A `.thaw` file adds the record-hash shortcut."""

    def get_sentences(left, right, rules=DEFAULT_RULES):
        runs = [run_of(*events, recorded_here=True) for events in (left, right)]
        if request.param == "thaw":
            save_runs(tmp_path / "runs.thaw", runs)
            source = open_path(tmp_path / "runs.thaw")
            runs = [source.run(run.id) for run in runs]
        diff = diff_runs(*runs, rules)
        return [diff.difference(index).sentence.partition(": ")[2] for index in diff.differences]

    return get_sentences


@pytest.mark.parametrize("build_event", [build_request, build_model_call])
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({}, {"x-tenant": "south"}, "headers.x-tenant changed from north to south"),
        ({}, {"x-dry-run": "true"}, "headers.x-dry-run was added: true"),
        ({"idempotency-key": KEY_A}, {}, f"headers.idempotency-key was removed: {KEY_A}"),
        ({"x-signature": "ab12"}, {}, "headers.x-signature was removed: (varies)"),
        ({"x-auth": "allow"}, {"x-auth": "deny"}, "headers.x-auth changed from allow to deny"),
        ({"api-version": "1"}, {"api-version": "2"}, "headers.api-version changed from 1 to 2"),
        (
            {"idempotency-key": "refund-1"},
            {"idempotency-key": "refund-2"},
            "headers.idempotency-key changed from refund-1 to refund-2",
        ),
    ],
)
def test_header_change_is_reported(compare, build_event, before, after, expected):
    assert compare([build_event(HEADERS | before)], [build_event(HEADERS | after)]) == [expected]


def test_volatile_headers_are_not_reported(compare):
    names = """x-request-id traceparent x-amzn-trace-id date x-amz-date x-hub-signature-256 user-agent cookie
    x-stainless-retry-count amz-sdk-request content-length authorization x-api-key x-crm-token x-attempt
    idempotency-key paypal-request-id x-amz-content-sha256 x-client-version""".split()  # noqa: SIM905
    left, right = (
        build_request(
            HEADERS | dict.fromkeys(names, key) | {"content-type": f"multipart/form-data; boundary={key}"},
            f"--{key}\r\nreceipt\r\n--{key}--",
        )
        for key in (KEY_A, KEY_B)
    )
    assert compare([left], [right]) == []


def test_source_without_headers_gives_no_difference(compare):
    assert compare([build_request({})], [build_request(HEADERS)]) == []


def test_model_header_change_is_reported_once(compare):
    left, right = ([build_model_call({"x-tenant": tenant})] * 3 for tenant in ("north", "south"))
    assert compare(left, right) == ["headers.x-tenant changed from north to south"]


@pytest.mark.parametrize(
    ("field", "build_event"),
    [
        ("headers.idempotency-key", lambda key: build_request({"idempotency-key": key})),
        ("body.idempotencyKey", lambda key: build_request(HEADERS, {"idempotencyKey": key})),
        ("arguments.idempotency_key", lambda key: tool("issue_refund", {"idempotency_key": key})),
    ],
)
def test_retry_that_stops_reusing_its_key_is_reported(compare, field, build_event):
    def build_attempts(*keys):
        return [replace(build_event(key), call_id=str(index)) for index, key in enumerate(keys)]

    expected = [f"{field} changed from “the key of an earlier call” to “a new key”"]
    assert compare(build_attempts(KEY_A, KEY_A), build_attempts(KEY_B, KEY_B)) == []
    assert compare(build_attempts(KEY_A, KEY_A), build_attempts(KEY_B, KEY_C)) == expected
    assert compare(build_attempts(KEY_A, KEY_A), build_attempts(KEY_A, KEY_C)) == expected


def test_header_can_be_ignored_by_rule(compare):
    left, right = ([build_request({"x-tenant": tenant})] for tenant in ("north", "south"))
    assert compare(left, right, [Rule("Tenant", fields="headers.x-tenant")]) == []


def test_saved_copies_of_former_default_rules_are_upgraded():
    former_defaults = [
        replace(rule, fields=rule.fields.replace("traceparent, ", "traceparent, idempotency_key, "))
        for rule in DEFAULT_RULES
        if rule.name != "Idempotency keys"
    ]
    former_defaults = [
        replace(rule, values=Values.ANY) if rule.name in ("Request ids", "Timings") else rule
        for rule in former_defaults
    ]
    custom = Rule("Mine", fields="etag")
    save_rules([*former_defaults, custom])
    assert load_rules() == (*DEFAULT_RULES, custom)
