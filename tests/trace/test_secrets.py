import base64
import json
import random

import pytest

from inspector.trace.exact_json import dumps
from inspector.trace.secrets import SecretMasker

SECRET = "q7Zr4mXw91LpKd02"


@pytest.mark.parametrize(
    "holder",
    [
        [["authorization", f"Bearer {SECRET}"]],
        [["x-api-key", SECRET]],
        [["x-vault-token", SECRET]],
        [["cookie", f"theme=dark; sid={SECRET}"]],
        [["authorization", "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()]],
        f"https://h/v1?key={SECRET}&page=2",
        f"postgresql://me:{SECRET}@db/app",
        {"clientSecret": SECRET},
        {"token": SECRET},
        {
            "key": "http.request.header.x-api-key",
            "value": {"arrayValue": {"values": [{"stringValue": SECRET}]}},
        },
        {"http.request.header.x-api-key": [SECRET]},
        {"name": "X-Auth-Token", "value": SECRET},
        json.dumps({"token": SECRET}),
        json.dumps(json.dumps({"access_token": SECRET})),
        repr({"password": SECRET}),
        f"grant=x&client_secret={SECRET}&y=1",
        f"api key: {SECRET}",
    ],
)
def test_a_secret_found_in_one_place_is_masked_in_all(holder):
    masker, record = SecretMasker(), {"before": f"it is {SECRET}!", "holder": holder}
    assert masker.may_hold_secret(dumps(record))
    masked = masker.mask(record)
    assert SECRET not in str(masked)
    assert masked["before"] == f"it is {masker.learn(SECRET)}!"
    assert masker.mask(masked) == masked


def test_keys_are_known_by_their_shape():
    assert "sk-" not in SecretMasker().mask_text(f"use sk-proj-{SECRET} now")


def test_environment_secrets_are_masked_in_every_spelling():
    masker = SecretMasker()
    masker.learn_environment({"CRM_TOKEN": 'p@ss "wörd"/1', "HOME": "/home/someone1"})
    masked = masker.mask([json.dumps('p@ss "wörd"/1'), "p%40ss%20%22w%C3%B6rd%22%2F1", "/home/someone1"])
    placeholder = masker.learn('p@ss "wörd"/1')
    assert masked == [f'"{placeholder}"', placeholder, "/home/someone1"]


def test_a_plain_word_is_masked_only_where_it_is_a_secret():
    masked = SecretMasker().mask({"password": "test", "text": "a test of things"})
    assert (masked["password"][:8], masked["text"]) == ("REDACTED", "a test of things")


@pytest.mark.parametrize(
    "innocent",
    [
        {"max_tokens": 5, "next_page_token": SECRET, "token": "hello"},
        {"properties": {"password": {"type": "string"}}, "required": ["password", "user"]},
        "Reset your password: follow the link. The task-force-for-customer-refunds met.",
        "http://127.0.0.1:8000/mail?to=zoe@example.com",
    ],
)
def test_ordinary_data_is_left_alone(innocent):
    assert SecretMasker().mask(innocent) == innocent


def test_an_encoded_file_is_kept_and_a_key_beside_it_is_not():
    picture, key = base64.b64encode(random.Random(1).randbytes(60_000)).decode(), "sk-Abcdefgh12345678Abcd"
    first, kept, last = SecretMasker().mask_text(f"{key} {picture} {key}").split()
    assert (kept, first, key in first) == (picture, last, False)


@pytest.mark.parametrize(
    "form",
    [
        "https://hooks.slack.com/services/{0}{0}",
        "?x-{1}-signature={0}",
        "subscription-key={0}",
        "rk_live_{0}",
        "CRM_TOKEN={0}",
    ],
)
@pytest.mark.parametrize("filler", ["key ", "İ😀\udc80 ", "\n"])
def test_a_secret_is_found_at_any_distance_from_other_hints(form, filler):
    for gap in range(60):
        text = f"a token {filler * gap}{form.format(SECRET, 'a' * 17)} "
        assert SECRET not in SecretMasker().mask_text(text * 2)


def test_each_of_many_secrets_is_masked_wherever_it_stands():
    masker = SecretMasker()
    placeholders = {key: masker.learn(key) for key in (f"key-{number}-é\udc80-42" for number in range(500))}
    assert masker.mask_text(" ".join(placeholders)) == " ".join(placeholders.values())
    assert all(masker.may_hold_secret(dumps([key])) for key in placeholders)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("secrets", "text", "masked"),
    [
        (("abcd1234", "zzabcd1234zz"), "<zzabcd1234zz> <abcd1234>", "<{1}> <{0}>"),
        (("abcd1234", "1234wxyz9"), "<abcd1234wxyz9>", "<{0}{1}>"),
        (("12121212",), "12" * 8, "{0}{0}"),
    ],
)
def test_nothing_is_left_of_secrets_that_overlap(secrets, text, masked, order):
    masker = SecretMasker()
    placeholders = [masker.learn(secret) for secret in secrets[::order]][::order]
    assert masker.mask_text(text) == masked.format(*placeholders)
