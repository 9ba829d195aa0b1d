import json

import keyring
import pytest

from inspector.databases.connections import saved_connections
from inspector.host import keychain
from inspector.host.errors import ThawpointError
from inspector.host.folders import config_folder
from inspector.host.settings import list_setting_errors
from inspector.replay.profile import read_profile
from inspector.trace.redaction.rules import RedactionRules, load_rules, save_rules


def read_test_profile():
    return read_profile(config_folder() / "profile.json")


@pytest.mark.parametrize(
    ("name", "load", "document", "key", "nearest_key"),
    [
        ("redaction", load_rules, {"term": ["Falcon"]}, '"term"', "terms"),
        ("redaction", load_rules, {"FIELDS": ["dob"]}, '"FIELDS"', "fields"),
        ("connections", saved_connections, [{}, {"databse": "traces"}], '"databse" in [1]', "database"),
        ("profile", read_test_profile, {"state_file": []}, '"state_file"', "state_files"),
        (
            "profile",
            read_test_profile,
            {"functions": {"f": {"taget": ""}}},
            '"taget" in functions.f',
            "target",
        ),
    ],
)
def test_unknown_key_is_reported(name, load, document, key, nearest_key):
    (path := config_folder() / f"{name}.json").write_text(json.dumps(document))
    with pytest.raises(ThawpointError) as raised:
        load()
    assert str(raised.value) == (
        f'{path} cannot be used. The key {key} is unknown. The nearest valid key is "{nearest_key}".'
    )


def test_invalid_file_is_copied_before_it_is_replaced():
    (config_folder() / "redaction.json").write_text('{"term": ["Falcon"]}')
    with pytest.raises(ThawpointError):
        load_rules()
    assert len(list_setting_errors()) == 1
    save_rules(RedactionRules(terms=("Heron",)))
    assert (config_folder() / "redaction.invalid-1.json").read_text() == '{"term": ["Falcon"]}'
    assert (load_rules().terms, list_setting_errors()) == (("Heron",), [])


def test_secret_that_the_backend_rejects_is_held_in_memory(monkeypatch):
    class WindowsError(Exception):
        """Like pywintypes.error, it is neither a KeyringError nor an OSError."""

    def reject_secret(*_):
        raise WindowsError(1783, "CredWrite", "The stub received bad data.")

    assert keychain.store_secret("long", "previous")
    monkeypatch.setattr(keyring.get_keyring(), "set_password", reject_secret)
    assert not keychain.store_secret("long", "k" * 2000)
    assert (keychain.read_secret("long"), keyring.get_keyring().passwords) == ("k" * 2000, {})
    keychain.forget_secret("long")
