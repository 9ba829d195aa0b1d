import json
import sys
from pathlib import Path

import pytest

from inspector.cli.main import main
from tests.replay.isolation import light_agent

READS_ONLY = {"POST /v1/chat/completions", "GET /crm/customers/C-1001", "GET /crm/orders/O-77"}


def escalating():
    """The light agent's source, made to escalate when it finds the account suspended."""
    said = 'print(message["content"])'
    escalates = (
        f'{said}\n            "suspended" in message["content"] and ask("/escalations", {{"ticket": 7}})'
    )
    return Path(light_agent.__file__).read_text().replace(said, escalates)


@pytest.fixture
def isolate(world, monkeypatch, capsys):
    recording = world.record(world.profile(light_agent.__file__))
    assert "POST /payments/refunds" in recording.requests
    monkeypatch.chdir(world.folder)
    for name, value in world.environment.items():
        monkeypatch.setenv(name, value)

    def run(*options, command=(sys.executable, light_agent.__file__)):
        status = main(["isolate", str(recording.path), *options, "--repeats", "5", "--json", "--", *command])
        out, err = capsys.readouterr()
        assert set(world.new_requests()) <= READS_ONLY
        assert world.ticket_updates() == 1
        return status, out and json.loads(out), err

    return run


def test_the_stale_read_is_named_and_nothing_is_written(world, isolate):
    world.change(customer={"status": "suspended", "name": "Zoë Lee"}, order={"item": "teapot"})
    reads = [f"--read={name}" for name in ("get_customer", "get_order", "issue_refund", "close_ticket")]
    status, result, err = isolate("--failure", "called=issue_refund", *reads)
    assert (status, result["verdict"], result["boundaries"]) == (0, "isolated", ["get_customer"])
    assert set(result) == {"verdict", "boundaries", "trials", "warnings"}
    assert "its status changed from active to suspended." in err
    assert "issue_refund stays frozen" in err


def test_a_consequence_is_not_the_cause_and_an_unconfirmed_read_stays_frozen(world, isolate):
    world.change(customer={"status": "suspended"}, order={"status": "suspended, already refunded"})
    _, result, err = isolate("--failure", "answer-contains=refunded $42.50", "--read", "get_order")
    assert (result["verdict"], result["boundaries"]) == ("inconclusive", [])
    assert "own issue_refund could explain" in err
    assert world.ledger.read_text().count("/crm/customers/") == 1


def test_a_failure_that_the_run_lacks_is_not_reproduced(isolate):
    assert isolate("--failure", "called=send_email")[1]["verdict"] == "not-reproduced"


def test_what_cannot_be_done_exits_2(isolate):
    assert isolate("--failure", "refunded")[:2] == (2, "")
    assert isolate("--failure", "called=issue_refund", command=["no-such-python"])[:2] == (2, "")


def test_a_typed_answer_gets_the_trials_past_a_call_that_was_never_recorded(world, isolate):
    world.change(customer={"status": "suspended"})
    command = (sys.executable, world.agent(escalating()).script)
    options = ("--failure", "called=issue_refund", "--read", "get_customer")
    _, result, err = isolate(*options, command=command)
    assert result["verdict"] == "inconclusive"
    assert "add --answer 'POST localhost/escalations=RESULT'" in err
    _, result, _ = isolate(*options, "--answer", "POST localhost/escalations={}", command=command)
    assert result["boundaries"] == ["get_customer"]
