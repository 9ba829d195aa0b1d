import base64
import json

import pytest

from inspector.trace.exact_json import dumps
from inspector.trace.masked_values import build_surrogate, describe_token
from inspector.trace.masking_key import load_masking_key
from inspector.trace.secrets import SecretMasker
from inspector.trace.storage_masker import StorageMasker

SECRET = "q7Zr4mXw91LpKd02"
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ1LTE3In0.kQ9x2Lm7ZpVb4TnR8sYw0aHc3JdE6fGu1iOo5PqWxYz"


def list_forms(fields):
    """The same fields as an object, as JSON text, as nested JSON text, as a repr and as an OTLP attribute."""
    attributes = [{"key": name, "value": {"stringValue": value}} for name, value in fields.items()]
    text = json.dumps(fields, ensure_ascii=False)
    return [fields, text, json.dumps(text, ensure_ascii=False), repr(fields), attributes]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("authorization", "approved"),
        ("Authorization", "Approved by manager Dunmore on 2024-03-01"),
        ("authorization", "AUTH-2024-00012345"),
        ("authorization", "A1B2C3"),
        ("authorization", "Basic coverage"),
        ("authorization", "pending_manager_review"),
        ("prior_authorization", "required for imaging"),
        ("priorAuthorization", "7f3a9c1e-22b4-4c1d-9e0f-5a6b7c8d9e0f"),
        ("secret", "Santa"),
        ("trade_secret", "eleven herbs and spices"),
        ("credentials", "MD, PhD"),
        ("credentials", "same-origin"),
        ("credentials", "/etc/app/service-account.json"),
        ("cookie", "chocolate chip"),
        ("favorite_cookie", "oatmeal-raisin"),
        ("cookie", "theme=dark-mode; lang=en-US"),
        ("password", "required"),
        ("password", "too_short"),
        ("password", "Must be at least 8 characters"),
        ("password", "Dieses Feld ist erforderlich."),
        ("password", "********"),
        ("api_key", "missing"),
        ("api_key", "YOUR_API_KEY"),
        ("api_key", "${OPENAI_API_KEY}"),
        ("api_key", "The key that the dashboard shows"),
        ("access_token", "expired"),
        ("next_page_token", SECRET),
        ("nextToken", SECRET),
        ("continuation_token", SECRET),
        ("pagination_token", SECRET),
        ("token", "internationalization"),
        ("account_key", "ACC-1001"),
        ("link", "https://127.0.0.1/files?key=reports/2024/summary.pdf"),
        ("code", "connect(password=password, api_key=os.environ, secret=True)"),
    ],
)
def test_ordinary_data_is_kept(name, value):
    record = [*list_forms({name: value}), f"It is {value}."]
    assert StorageMasker().mask(record) == record


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("authorization", "Bearer {}"),
        ("Authorization", "Token {}"),
        ("Authorization", "{}"),
        ("Authorization", "AWS4-HMAC-SHA256 Credential=id/20240101, Signature={}"),
        ("Authorization", 'Digest username="me", response="{}"'),
        ("Authorization", "Zoho-oauthtoken {}"),
        ("x-api-key", "{}"),
        ("clientSecret", "{}"),
        ("secret", "{}"),
        ("credentials", "me:{}"),
        ("credentials", '{{"user": "me", "password": "{}"}}'),
        ("password", "{}"),
        ("password", 'a"b {}'),
        ("token", "{}"),
        ("cookie", "theme=dark; sid={}"),
        ("Set-Cookie", "id={}; Path=/; HttpOnly"),
        ("url", "postgresql://me:{}@127.0.0.1/app"),
        ("url", "https://127.0.0.1/a?X-Amz-Signature={}"),
        ("url", "https://127.0.0.1/a?key={}&page=2"),
        ("log", "CRM_TOKEN={}"),
        ("log", "use sk-proj-{} now"),
    ],
)
def test_a_credential_is_masked_in_every_form(name, template):
    for form in list_forms({name: template.format(SECRET)}):
        masker = StorageMasker()
        assert masker.may_hold_secret(dumps(form))
        masked = masker.mask(form)
        assert SECRET not in str(masked) + str(masker.build_attachments())
        assert masker.mask(masked) == masked
        if isinstance(form, str) and form.startswith(('{"', '"')):
            assert json.loads(masked)


@pytest.mark.parametrize(
    "password", ["hunter2", "swordfish", "short-red-fox", "correct horse battery staple", "12345678"]
)
def test_a_weak_password_is_masked(password):
    assert password not in str(StorageMasker().mask(list_forms({"password": password})))


def test_a_basic_password_is_masked_elsewhere_and_a_cookie_domain_is_not():
    headers = [
        ["authorization", "Basic " + base64.b64encode(b"me:Summer2024").decode()],
        ["set-cookie", f"sid={SECRET}; Domain=shop1.localhost; Path=/account/orders"],
    ]
    text = StorageMasker().mask([f"Summer2024 {SECRET} shop1.localhost/account/orders", headers])[0]
    assert [word[:8] for word in text.split()] == ["REDACTED", "REDACTED", "shop1.lo"]


@pytest.mark.parametrize(
    ("name", "value", "is_masked"),
    [
        ("OPENAI_API_KEY", "not-needed", False),
        ("OPENAI_API_KEY", "ollama", False),
        ("OPENAI_API_KEY", "lm-studio", False),
        ("OPENAI_API_KEY", "sk-no-key-required", False),
        ("SORT_KEY", "created_at", False),
        ("JIRA_KEY", "SUPPORT-2024", False),
        ("USE_AUTH", "client_credentials", False),
        ("POSTGRES_PASSWORD", "postgres", False),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/service-account.json", False),
        ("CRM_TOKEN", "blue-horse-battery", True),
        ("CRM_KEY", SECRET, True),
        ("CRM_KEY", "blue-horse-battery", True),
        ("CRM_KEY_2", "crm-secret-1234", True),
        ("DB_PASS", "Summer2024", True),
        ("AWS_SECRET_ACCESS_KEY", "/JalrXUtnFE3I/K7MDENG/bPxRfiCY7zq2Lm9KEY", True),
    ],
)
def test_only_a_credential_from_the_environment_is_masked_elsewhere(name, value, is_masked):
    masker = StorageMasker()
    masker.learn_environment({name: value})
    assert masker.build_attachments() == {}
    assert (value not in masker.mask_text(f"It is {value}.")) == is_masked


def test_a_short_key_is_masked_in_an_http_header():
    assert "ab12" not in str(StorageMasker().mask([["authorization", "ab12"], ["x-api-key", "ab12"]]))


def test_a_keyring_value_is_masked_unless_it_is_a_dummy():
    masker = StorageMasker()
    masker.learn_keyring({"ACCOUNT": "hunter2", "OPENAI_API_KEY": "not-needed"})
    assert [word[:10] for word in masker.mask_text("hunter2 not-needed").split()] == [
        "REDACTED_S",
        "not-needed",
    ]


def test_placeholders_are_stable_for_one_user_and_the_key_is_private(user_folders):
    assert (
        StorageMasker().learn(SECRET) == StorageMasker().learn(SECRET) != StorageMasker().learn(SECRET + "3")
    )
    (path,) = user_folders.rglob("*masking.key*")
    assert (path.read_bytes(), path.stat().st_mode & 0o077) == (load_masking_key(), 0)


def test_an_export_drops_the_claims_that_a_recording_keeps():
    masker = StorageMasker()
    masker.mask_text(JWT)
    claims = JWT.split(".")[1]
    assert claims in str(masker.mask(masker.build_attachments()))
    assert claims not in str(SecretMasker().mask(masker.build_attachments()))


@pytest.mark.parametrize(
    ("token", "prefix", "alphabet"),
    [
        (f"sk-proj-{SECRET}", "sk-proj-", None),
        ("9f86d081884c7d659a2feaa0c55ad015", "", "0123456789abcdef"),
        ("7f3a9c1e-22b4-4c1d-9e0f-5a6b7c8d9e0f", "", "0123456789abcdef-"),
    ],
)
def test_a_surrogate_has_the_format_of_its_token(token, prefix, alphabet):
    surrogate = build_surrogate(describe_token(StorageMasker().learn(token), token))
    assert (len(surrogate), surrogate.startswith(prefix), surrogate != token) == (len(token), True, True)
    assert alphabet is None or set(surrogate) <= set(alphabet)


def test_compressed_bytes_are_dropped_only_with_a_masked_response():
    exchange = {"url": f"/a?token={SECRET}", "response": "ok", "encoded_response": "AAAA"}
    assert StorageMasker().mask(exchange)["encoded_response"] == "AAAA"
    assert "encoded_response" not in StorageMasker().mask(exchange | {"response": SECRET})
