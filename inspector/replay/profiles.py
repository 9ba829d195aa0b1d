"""The user's saved profiles, and which of them goes with which runs.

A profile that a developer committed is copied in, so a later change to that file cannot alter what runs here.
"""

import os
import re
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from inspector.host.errors import ThawpointError
from inspector.host.folders import config_folder
from inspector.host.output import write_output
from inspector.host.settings import encode_typed, load_setting, save_setting, write_typed
from inspector.replay.agent_files import list_agent_files
from inspector.replay.profile import NamedFunction, Profile, read_profile
from inspector.trace.credentials import NameKind, classify_variable, is_readable
from inspector.trace.secrets import SecretMasker, names_a_secret
from inspector.trace.source import Run

SHARED_NAME = "thawpoint.json"
_USES = "profile-uses"
_MOST_USES = 2000
_TARGET = re.compile(r"[^\s:]+:[^\s:]+")


class SavedProfile(Struct, frozen=True):
    id: str
    profile: Profile


def saved_profiles() -> list[SavedProfile]:
    """By name. A file that cannot be read is left alone, and `damaged_profiles` says why."""
    found = []
    for path in _folder().glob("*.json"):
        with suppress(ThawpointError):
            found.append(SavedProfile(path.stem, read_profile(path)))
    return sorted(found, key=lambda saved: saved.profile.name.casefold())


def damaged_profiles() -> list[str]:
    problems = []
    for path in _folder().glob("*.json"):
        try:
            read_profile(path)
        except ThawpointError as error:
            problems.append(str(error))
    return problems


def save_profile(profile: Profile, profile_id: str = "") -> SavedProfile:
    """Make a profile, or replace the one with `profile_id`."""
    check_profile(profile)
    saved = SavedProfile(profile_id or uuid.uuid4().hex, profile)
    write_typed(_folder() / f"{saved.id}.json", profile)
    return saved


def store_secrets(profile: Profile, entered: Mapping[str, str]) -> bool:
    """`entered` has new values, by variable. False: with no keyring, they last until the app closes."""
    from inspector.host.keychain import store_secret  # The keyring is slow to import.

    check_secrets(profile, entered)
    kept = [store_secret(profile.secret_name(variable), value) for variable, value in entered.items()]
    return all(kept)


def check_secrets(profile: Profile, entered: Mapping[str, str]) -> None:
    from inspector.host.keychain import read_secret

    for variable in profile.secrets:
        if variable not in entered and read_secret(profile.secret_name(variable)) is None:
            raise ThawpointError(
                f"Enter a value for the secret {variable}, under Environment. "
                "Any text will do while all that needs it stays frozen."
            )


def delete_profile(saved: SavedProfile) -> None:
    """Its secrets go too, unless another profile of the same folder uses them."""
    from inspector.host.keychain import forget_secret

    (_folder() / f"{saved.id}.json").unlink(missing_ok=True)
    in_use = {name for other in saved_profiles() for name in _secret_names(other.profile)}
    for name in _secret_names(saved.profile) - in_use:
        forget_secret(name)


def share_profile(profile: Profile, path: Path) -> None:
    """Write a copy to commit. Others find their own interpreter and enter their own secrets."""
    try:
        folder = Path(os.path.relpath(profile.folder, path.parent.resolve())).as_posix()
    except ValueError:
        raise ThawpointError("Save the profile on the same drive as the agent.") from None
    plain = {name: value for name, value in profile.environment.items() if not looks_secret(name, value)}
    secrets = [*profile.secrets, *(name for name in profile.environment if name not in plain)]
    shared = replace(profile, folder=folder, interpreter="", environment=plain, secrets=secrets)
    with write_output(path, list_agent_files(profile, path)) as file:
        file.write(encode_typed(shared))


def looks_secret(name: str, value: str) -> bool:
    """Whether this environment variable belongs in the keyring and not in a profile's file."""
    if classify_variable(name) in (NameKind.DATA, NameKind.SHORT_TOKEN) and is_readable(value):
        return names_a_secret(name)  # `SORT_KEY=created_at` is a setting.
    masker = SecretMasker()
    masker.learn_environment({name: value})
    return names_a_secret(name) or len(masker) > 0


def check_profile(profile: Profile) -> None:
    """Raises ThawpointError with the first thing to put right."""
    folder = Path(profile.folder)
    if not folder.is_absolute() or not folder.is_dir():
        raise ThawpointError("Choose the folder that the agent's code is in.")
    if not (profile.script or profile.function or profile.command):
        raise ThawpointError("Choose the script, function or command that starts the agent.")
    if profile.script and not (folder / profile.script).is_file():
        raise ThawpointError(f"{folder} has no file {profile.script}.")
    if profile.input == "parameter" and not profile.function:
        raise ThawpointError("Only a function can take the run's input as a parameter.")
    for target in (profile.function, *(function.target for function in profile.functions.values())):
        if target and not _TARGET.fullmatch(target):
            raise ThawpointError(f"Write the function {target} as module:function.")
    for variable in (*profile.environment, *profile.secrets):
        if not re.fullmatch(r"[^\s=\0]+", variable):
            raise ThawpointError(f"“{variable}” cannot be the name of an environment variable.")


def with_reads(profile: Profile, names: list[str]) -> Profile:
    return replace(
        profile,
        reads=sorted({*profile.reads, *names}),
        writes=[name for name in profile.writes if name not in names],
    )


def with_write(profile: Profile, name: str) -> Profile:
    return replace(without_effect(profile, name), writes=sorted({*profile.writes, name}))


def without_effect(profile: Profile, name: str) -> Profile:
    return replace(
        profile,
        reads=[read for read in profile.reads if read != name],
        writes=[write for write in profile.writes if write != name],
    )


def with_function(profile: Profile, name: str, function: NamedFunction) -> Profile:
    return replace(profile, functions=profile.functions | {name: function})


def remember_use(run: Run, profile_id: str) -> None:
    uses = _uses()
    for key in _keys(run):
        uses.pop(key, None)
        uses[key] = profile_id
    save_setting(_USES, dict(list(uses.items())[-_MOST_USES:]))


def last_used(run: Run) -> str:
    """The id of the profile that the user chose for this run, or else for another run of its source."""
    uses = _uses()
    return next((uses[key] for key in _keys(run) if key in uses), "")


def _uses() -> dict[str, str]:
    try:
        return load_setting(_USES, dict[str, str])
    except ThawpointError:
        return {}


def _keys(run: Run) -> tuple[str, str]:
    return f"{run.source.label}\n{run.id}", run.source.label


def _secret_names(profile: Profile) -> set[str]:
    return {profile.secret_name(variable) for variable in profile.secrets}


def _folder() -> Path:
    return config_folder("profiles")
