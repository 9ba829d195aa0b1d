"""The OTLP/HTTP responses for partly invalid, oversized and unstorable requests."""

import gzip
import http.client
import json
import sqlite3
import time
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.trace.v1.trace_pb2 import Status
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SpanExportResult

from inspector.databases import database
from inspector.databases.detection import open_library
from inspector.databases.library.intake import Intake
from inspector.databases.listener import LARGEST_BATCH, Listener
from tests.databases.samples import otlp, ticket
from tests.databases.test_listener import BATCH, post

PROTOBUF = "application/x-protobuf"


@pytest.fixture
def library(tmp_path):
    with open_library(str(tmp_path / "runs.db")) as opened:
        yield opened


@pytest.fixture
def reasons():
    return []


@pytest.fixture
def intake(library):
    with closing(Intake(library)) as opened:
        yield opened


@pytest.fixture
def listener(intake, reasons, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with closing(Listener(intake.accept, port=0, refused=reasons.append)) as started:
        yield started


def create_spans(*texts):
    tracer = TracerProvider(shutdown_on_exit=False).get_tracer("support")
    spans = [tracer.start_span("step", attributes={"text": text}) for text in texts]
    for span in spans:
        span.end()
    return spans


@pytest.mark.parametrize("is_deferred", [False, True])
def test_json_partial_success_counts_the_invalid_spans(listener, intake, library, reasons, is_deferred):
    if is_deferred:
        intake._rested = time.monotonic() + 3600
    document = otlp(ticket(1))
    spans = document["resourceSpans"][0]["scopeSpans"][0]["spans"]
    spans += [spans[0] | {"spanId": ""}, 7]
    status, body = post(listener, json.dumps(document).encode())
    partial_success = json.loads(body)["partialSuccess"]
    assert (status, partial_success["rejectedSpans"]) == (200, "2")
    assert reasons == [partial_success["errorMessage"]]
    assert reasons[0].startswith("2 invalid spans were not stored: ")
    intake.close()
    assert [run.events for run in library.runs()] == [3]


def test_protobuf_partial_success_counts_the_invalid_span(listener, library):
    request = encode_spans(create_spans("kept", "rejected"))
    request.resource_spans[0].scope_spans[0].spans[1].span_id = b""
    status, body = post(listener, request.SerializeToString(), Content_Type=PROTOBUF)
    partial_success = ExportTraceServiceResponse.FromString(body).partial_success
    assert (status, partial_success.rejected_spans, len(library.runs())) == (200, 1, 1)
    assert "1 invalid span" in partial_success.error_message


@pytest.mark.parametrize(
    "body",
    [
        b"null",
        b"[]",
        b'{"resourceSpans": [7]}',
        b'{"resourceSpans": [{"scopeSpans": {"spans": []}}]}',
        b'{"resourceSpans": [{"scopeSpans": [{"spans": {"spanId": "01"}}]}]}',
        b'{"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "no id"}]}]}]}',
    ],
)
def test_a_request_with_no_readable_span_is_bad_data(listener, body):
    status, response = post(listener, body)
    assert (status, list(json.loads(response))) == (400, ["message"])


@pytest.mark.parametrize("framing", ["length", "chunked", "gzip"])
def test_an_oversized_body_receives_its_status(listener, framing):
    body, headers = bytes(LARGEST_BATCH + 2**20), {}
    if framing == "chunked":
        body = iter([bytes(2**20)] * 96)
    elif framing == "gzip":
        body, headers = gzip.compress(body, 1), {"Content_Encoding": "gzip"}
    status, response = post(listener, body, Content_Type=PROTOBUF, **headers)
    assert (status, Status.FromString(response).message) == (413, "A batch may hold at most 64 MB.")
    assert post(listener)[0] == 200


def test_the_exporter_does_not_retry_an_oversized_batch(listener, reasons, monkeypatch, caplog):
    monkeypatch.setattr("inspector.databases.listener.LARGEST_BATCH", 2**20)
    exporter = OTLPSpanExporter(f"{listener.address}/v1/traces", timeout=60)
    assert exporter.export(create_spans("x" * 2**24)) is SpanExportResult.FAILURE
    assert (len(reasons), "413" in caplog.text) == (1, True)


def test_the_exporter_retries_until_a_locked_library_is_released(intake, library, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(database, "_TURN_SECONDS", 0)
    reasons = []
    with closing(sqlite3.connect(library.database.path, check_same_thread=False)) as other_writer:
        other_writer.execute("BEGIN IMMEDIATE")

        def release_lock(reason):
            reasons.append(reason)
            other_writer.rollback()

        with closing(Listener(intake.accept, port=0, refused=release_lock)) as listener:
            exporter = OTLPSpanExporter(f"{listener.address}/v1/traces", timeout=60)
            assert exporter.export(create_spans("kept")) is SpanExportResult.SUCCESS
    assert reasons == ["runs.db is locked by another program. Try again in a moment."]
    assert len(library.runs()) == 1


def test_a_full_library_is_unavailable(listener, library):
    library.database.before_writing = lambda connection: connection.exec_driver_sql(
        "PRAGMA max_page_count = 1"
    )
    text = " ".join(map(str, range(100_000)))
    status, body = post(listener, encode_spans(create_spans(text)).SerializeToString(), Content_Type=PROTOBUF)
    assert (status, library.runs()) == (503, [])
    assert "is full" in Status.FromString(body).message


def test_an_unexpected_error_has_a_status_message():
    with closing(Listener(lambda document: document["missing"], port=0)) as listener:
        status, body = post(listener, BATCH)
    assert (status, "KeyError" in json.loads(body)["message"]) == (500, True)


def test_another_method_has_a_status_message(listener):
    with closing(http.client.HTTPConnection(urlsplit(listener.address).netloc)) as connection:
        connection.request("GET", "/v1/traces")
        response = connection.getresponse()
        assert (response.status, json.load(response)) == (405, {"message": "Send traces with POST."})
