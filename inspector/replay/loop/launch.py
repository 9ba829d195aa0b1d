"""The profile under which the conductor runs the built-in loop, like any other agent."""

import hashlib
import sys
from functools import cache

import msgspec

from inspector.host.folders import data_folder
from inspector.host.keychain import read_secret, store_secret
from inspector.host.output import replace_file
from inspector.host.own_python import own_environment
from inspector.host.temporary import TemporaryDirectory
from inspector.replay.loop.destination import AGENT_MODULE, KEY_VARIABLE, REDACTION_VARIABLE, Destination
from inspector.replay.loop.task import Task
from inspector.replay.profile import Profile
from inspector.trace.exact_json import dumps

NAME = "Built-in loop"


def loop_profile(destination: Destination, task: Task) -> Profile:
    orders = dumps(msgspec.to_builtins([destination.provider, destination.endpoint, destination.model, task]))
    path = _get_task_directory().path / hashlib.sha256(orders).hexdigest()
    if not path.exists():
        with replace_file(path) as file:  # A full disk must not leave a partial task for the next call.
            file.write(orders)
    environment = {"THAWPOINT_TOOLS": "direct", KEY_VARIABLE: ""} | own_environment()
    environment[REDACTION_VARIABLE] = "all" if destination.redact else "secrets"
    if keyed := has_key(destination):
        del environment[KEY_VARIABLE]
    return Profile(
        name=NAME,
        folder=_folder(destination),
        command=[sys.executable, "-m", AGENT_MODULE, str(path)],
        environment=environment | ({"no_proxy": "*"} if destination.is_local else {}),
        secrets=[KEY_VARIABLE] * keyed,
    )


def has_key(destination: Destination) -> bool:
    return bool(read_secret(_key_name(destination)))


def store_key(destination: Destination, key: str) -> bool:
    return store_secret(_key_name(destination), key)


def _key_name(destination: Destination) -> str:
    return Profile(folder=_folder(destination)).secret_name(KEY_VARIABLE)


def _folder(destination: Destination) -> str:
    """Secrets are tied to a profile's folder, so a folder for each address keeps a key to its server."""
    return str(data_folder("loop", hashlib.sha256(destination.address.encode()).hexdigest()[:16]))


@cache
def _get_task_directory() -> TemporaryDirectory:
    return TemporaryDirectory()
