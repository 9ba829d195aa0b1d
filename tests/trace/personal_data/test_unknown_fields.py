"""Values under keys that no vocabulary lists, as objects and as JSON text."""

import json

import pytest

from inspector.trace.redaction.lexicon import _drop_unranked_lines
from inspector.trace.redaction.redactor import Redactor
from inspector.trace.redaction.rules import RedactionRules


@pytest.mark.parametrize("encode", [dict, lambda record: json.dumps(record, ensure_ascii=False)])
@pytest.mark.parametrize(
    ("key", "value", "is_private"),
    [
        ("zz_fld", "Ottoline Okwuosa", True),
        ("zz_fld", "马晓东", True),
        ("zz_fld", "19640812", True),
        ("zz_fld", "Heures Creuses", False),
        ("zz_fld", "Early Access", False),
        ("zz_hired", "19940812", False),
        ("sn", "Rautenbach", True),
        ("sn", "C02XK1", False),
    ],
)
def test_value_in_person_record_is_classified_by_content(encode, key, value, is_private):
    redacted = Redactor(RedactionRules()).value(encode({"phone": None, key: value}))
    assert (value not in str(redacted)) == is_private


def test_dictionary_filter_drops_only_unranked_lines():
    document = b'{\n"a": 150,\n"b": 50,\n"c": 501,\n"d": 50\n}'
    assert json.loads(_drop_unranked_lines(document)) == {"a": 150, "c": 501, "d": 50}
