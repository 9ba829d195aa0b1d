import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.trace.events import Event, Exchange, Kind
from inspector.trace.messages import ToolCall, ToolSchema
from inspector.trace.placeholders import PLACEHOLDER
from inspector.trace.redaction.overrides import Overrides
from inspector.trace.redaction.redactor import Redactor
from inspector.trace.redaction.rules import RedactionRules
from inspector.trace.redaction.runs import redact_runs
from inspector.trace.redaction.scanning import ScannedText
from inspector.trace.runs import Context
from tests.builders import model, run_of, say, tool
from tests.trace.personal_data.corpus import read_corpus

CUSTOMER = {"full_name": "Zsófia Müller", "dob": "1984-02-09", "phone": "+44 7700 900461", "pin": "4821"}
SENTENCES = [
    message["content"]
    for transcript in read_corpus("development")
    for message in transcript["messages"]
    if message["role"] == "user"
]


def redact_events(*events, rules=None, overrides=None):
    (run,) = redact_runs([run_of(*events)], Redactor(rules or RedactionRules(), overrides=overrides))
    return [event for _, event in run.events()]


def redact_result(value, **options):
    return redact_events(tool("look_up", result=value), **options)[0].output


def mask_placeholders(text):
    return PLACEHOLDER.sub("#", text)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("customerLastName", "Park"),
        ("nombre_del_titular", "Ana Ruiz"),
        ("Lieferadresse", "Am Hang 3"),
        ("配送先住所", "港区芝1-2"),
        ("geboortedatum", "09-02-1984"),
        ("номер_паспорта", "4510 338271"),
        ("ssn", 512449087),
        ("routingNumber", "021000021"),
        ("last_login_ip", "10.1.2.3"),
        ("temp_password", "Plum-77"),
        ("otp", "004512"),
        ("mothers_maiden_name", "Stone"),
        ("password_reset_url", "https://shop.example/r/abc"),
    ],
)
@pytest.mark.parametrize("serialize", [lambda value: value, json.dumps, repr])
def test_private_field_is_removed_in_every_serialization(name, value, serialize):
    redacted = redact_result(serialize({name: value}))
    assert mask_placeholders(str(redacted)) == str(serialize({name: "#"}))


@pytest.mark.parametrize(
    "value",
    [
        {"order_id": "496-615-8518", "item_id": 4222222222222, "note": "496-615-8518 has shipped"},
        {"items": [{"name": "Victoria Rose", "price": 12}], "note": "I like Victoria Rose"},
        {"phone_verified": "2026-01-02", "address_type": "home", "pin_attempts": 300, "dob": "unknown"},
        {"server.address": "api.shop.example", "url": "http://127.0.0.1:8080/v1", "version": "10.2.14.7"},
        {"name": "langgraph_agent", "full_name": "shop/agent", "city": "Lyon"},
        {"Portable Charger": "6942297802", "cf-ray": "94d3d2b3ee054f4e-EWR"},
        "def update(first_name=name, address=self.address): return check(password)",
        "Posted November 14, 2025 Microsoft. The Review took 3 days on the road.",
    ],
)
def test_operational_values_stay(value):
    assert redact_result([value, json.dumps(value)]) == [value, json.dumps(value)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("zsofia and MUELLER", "# and #"),
        ("9 February 1984, Feb 9th, 1984, 09.02.84 and 1984年2月9日", "#, #, # and #"),
        ("07700 900461 or 00447700900461", "# or #"),
        ("I typed 4821 for ORD-4821, which cost $4821", "I typed # for ORD-4821, which cost $4821"),
        ("on 9 February 2026", "on 9 February 2026"),
    ],
)
def test_parts_and_variants_of_a_field_are_found_in_earlier_prose(text, expected):
    assert mask_placeholders(redact_result([text, CUSTOMER])[0]) == expected


def test_name_that_is_an_ordinary_word_does_not_change_keys_or_prose():
    value = {
        "first_name": "Max",
        "last_name": "Price",
        "max_tokens": 5,
        "max": 1,
        "note": "the price for Max",
    }
    redacted = redact_result(value)
    assert list(redacted) == list(value)
    assert redacted["note"] == f"the price for {redacted['first_name']}"


def test_answer_is_identified_by_the_previous_question():
    history = [say("assistant", "What is your PIN?"), say("user", "5093")]
    (event,) = redact_events(model(history, "Thanks, 5093 matches."))
    assert event.call.reply.text == f"Thanks, {event.call.messages[1].text} matches."
    assert PLACEHOLDER.fullmatch(event.call.messages[1].text)


def test_kept_value_stays_with_its_parts_and_variants():
    text = "Zsófia, born 9 February 1984, on 07700 900461"
    overrides = Overrides(keep=("Zsófia Müller", "1984-02-09", "+44 7700 900461"))
    kept_text, customer = redact_result([text, CUSTOMER], overrides=overrides)
    assert (kept_text, customer | {"pin": "4821"}) == (text, CUSTOMER)
    assert PLACEHOLDER.fullmatch(customer["pin"])


def test_secret_cannot_be_kept_and_removal_takes_precedence():
    overrides = Overrides(keep=("hunter2!x", "Falcon"), remove=("Falcon",))
    assert mask_placeholders(redact_result("falcon: my password is hunter2!x", overrides=overrides)) == (
        "#: my password is #"
    )


def test_tool_schema_stays():
    properties = {
        "dob": {"type": "string", "description": "Date of birth, e.g. 1990-01-01"},
        "address": {"type": ["string", "null"], "title": "Address"},
        "first_name": {"description": "The first name of the customer"},
        "passenger": {"type": "string", "description": "For example John Smith"},
    }
    event = model([], ToolCall("find", {}))
    event.call.tools = [
        ToolSchema("find", "Find a user by name.", {"type": "object", "properties": properties})
    ]
    assert redact_events(event)[0].call.tools == event.call.tools


def test_saved_name_field_spares_agent_and_service_names():
    span = Event(
        kind=Kind.SPAN, name="Triage Agent", input={"name": "Triage Agent", "service.name": "billing"}
    )
    assert redact_events(span, rules=RedactionRules(fields=("name",)))[0].input == span.input


def test_run_name_does_not_end_in_part_of_a_private_value():
    text = "Please send it to 48 Larkspur Lane, Dayton, OH 45402 today"
    run = run_of(tool("ship"), context=Context(input=text), name=f"{text[:27]}…")
    (redacted,) = redact_runs([run], Redactor(RedactionRules()))
    assert mask_placeholders(redacted.header.name) == "Please send it to #"


def test_binary_and_compressed_bodies_are_removed():
    document = b"%PDF-1.7\n\xe2\xe3\xcf\xd3 stream Zsofia endstream".decode(errors="surrogateescape")
    exchange = Exchange(method="GET", url="http://203.0.113.9/a", response=document, encoded_response="AAAA")
    (event,) = redact_events(Event(kind=Kind.HTTP, name="GET 203.0.113.9/a", exchange=exchange))
    assert (mask_placeholders(event.exchange.response), event.exchange.encoded_response) == ("#", "")
    assert (event.name, event.exchange.url) == ("GET 203.0.113.9/a", exchange.url)


@given(st.text(st.characters(exclude_categories=())))
def test_normalized_copies_keep_offsets(text):
    scanned = ScannedText(text)
    assert {len(copy) for copy in (scanned.text, scanned.words, scanned.folded, scanned.shape)} == {len(text)}


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sampled_from(SENTENCES), st.integers(0, 150), st.integers(0, 150), st.booleans())
def test_any_excerpt_in_json_stays_valid_json(sentence, start, length, ensure_ascii):
    excerpt = sentence[start : start + length]
    document = json.dumps({"note": excerpt, "next": [excerpt, 7]}, ensure_ascii=ensure_ascii)
    redacted = json.loads(Redactor(RedactionRules()).whole_text(document))
    assert (list(redacted), redacted["next"][1]) == (["note", "next"], 7)


def test_tool_name_identifies_generic_fields():
    found, verified, product = redact_events(
        tool("get_customer", {"name": "Oyelaran"}),
        tool("verify_identity", {"answer": "tacoma"}),
        tool("get_product", {"name": "Kallax"}),
    )
    assert PLACEHOLDER.fullmatch(found.input["name"])
    assert PLACEHOLDER.fullmatch(verified.input["answer"])
    assert product.input == {"name": "Kallax"}


@pytest.mark.parametrize("note", ["the password is ", "security answer: ", "\n18, nacimiento\nFenna San "])
def test_phrase_at_the_end_of_a_json_string_leaves_the_structure_intact(note):
    document = json.dumps({"note": note, "next": [note, 7]})
    assert Redactor(RedactionRules()).whole_text(document) == document
