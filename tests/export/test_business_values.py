"""An export keeps a value that has a credential-like name if it is evidently data."""

import json

import pytest

from inspector.trace.redaction.redactor import Redactor
from inspector.trace.redaction.rules import RedactionRules


def redact_both_forms(fields, rules):
    """Return `fields` as redacted in an object, and in JSON text."""
    return Redactor(rules).value(fields), json.loads(Redactor(rules).whole_text(json.dumps(fields)))


@pytest.mark.parametrize("rules", [RedactionRules(), None])
@pytest.mark.parametrize(
    "fields",
    [
        {"authorization": "approved"},
        {"authorization": "approved by manager"},
        {"prior_authorization": "required for imaging"},
        {"cookie": "chocolate chip"},
        {"credentials": "MD, PhD"},
        {"password": "required"},
        {"api_key": "missing"},
    ],
    ids=str,
)
def test_data_is_kept(fields, rules):
    assert redact_both_forms(fields, rules) == (fields, fields)


@pytest.mark.parametrize(
    "fields",
    [
        {"authorization": "Bearer opensesame"},
        {"authorization": "xkqzrtwvbnmplkjhgf"},
        {"password": "correct horse battery"},
        {"secret": "opensesame"},
    ],
    ids=str,
)
def test_a_credential_of_plain_letters_is_removed(fields):
    for redacted in redact_both_forms(fields, RedactionRules()):
        assert "REDACTED_" in next(iter(redacted.values()))
