"""Recognizes a tracing SDK's uploads. They are not part of the run, and a replay must not send them.

A replay answers them with 200, so a path alone is not enough: an agent's own API may have the same path.
"""

import re

from inspector.providers.fields import as_dict
from inspector.trace.events import Exchange

# (path, header name, prefix of the header value) by which each SDK identifies its uploads.
_SDK_UPLOADS = [
    (re.compile(path), header_name, value_prefix)
    for path, header_name, value_prefix in [
        (r"/v1/traces/ingest$", "openai-beta", "traces="),
        (r"/runs/(?:batch|multipart)$", "user-agent", "langsmith-"),
        (r"/api/public/(?:ingestion|otel/v1/traces)$", "x-langfuse-sdk-name", ""),
        (r"/api/public/(?:ingestion|otel/v1/traces)$", "x_langfuse_sdk_name", ""),
        (r"/api/\d+/envelope/$", "x-sentry-auth", ""),
        (r"posthog\.com/batch/?$", "user-agent", "posthog-"),
        (r"/v1/(?:traces|metrics|logs)$", "user-agent", "OTel-OTLP-Exporter-"),
        (r"/v1/(?:traces|metrics|logs)$", "user-agent", "logfire/"),
    ]
]
_ANY_UPLOAD_PATH = re.compile("|".join(path.pattern for path, _, _ in _SDK_UPLOADS))
_OTLP_PATH = re.compile(r"/v1/(?:traces|metrics|logs)$")
_OTLP_JSON_KEYS = ("resourceSpans", "resourceMetrics", "resourceLogs")
_OTLP_SDK_ATTRIBUTE = "telemetry.sdk.language"  # Every OpenTelemetry SDK sets it on its default resource.


def is_telemetry(request: Exchange, *, is_inside_tool: bool) -> bool:
    address = request.url.partition("?")[0]
    if request.method != "POST":
        return request.method == "GET" and address.endswith("smith.langchain.com/info")
    if not _ANY_UPLOAD_PATH.search(address):
        return False
    headers = dict(request.headers)
    for path, header_name, value_prefix in _SDK_UPLOADS:
        if header_name in headers and headers[header_name].startswith(value_prefix) and path.search(address):
            return True
    if not _OTLP_PATH.search(address):
        return False
    if headers.get("content-type") == "application/x-protobuf":
        return isinstance(request.body, str) and _OTLP_SDK_ATTRIBUTE in request.body
    # A tool that builds an OTLP request by hand sends it as its own work.
    return not is_inside_tool and not as_dict(request.body).keys().isdisjoint(_OTLP_JSON_KEYS)
