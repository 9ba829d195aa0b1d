"""Recording and replay.

The agent posts 2 KB model requests through httpx2 to a loopback server. A call's cost is the whole command's
time less that of a run with one call, divided by the calls, so it includes reading and writing the files.
Recording's overhead is that cost less the cost of the same agent running alone. A replay in the window
is watched from the press of the button until its diff is shown.
"""

import sys
from statistics import median

from PySide6.QtWidgets import QApplication

from inspector.replay.profile import Profile
from inspector.replay.questions import Ending
from inspector.ui.replay.hooks import replay_hooks
from inspector.ui.shell.interpreter import tune_interpreter
from inspector.ui.window import MainWindow
from tests.benchmarks.areas.window import finish, stall, wait
from tests.benchmarks.measuring import Figure, process
from tests.replay.stub import Stub
from tests.ui.replay.driving import use

AGENT = """
import sys, httpx2
url, calls, size, grows = sys.argv[1], *map(int, sys.argv[2:])
messages = []
with httpx2.Client() as client:
    for number in range(calls):
        turn = {"role": "user", "content": f"Question {number}. " + "Where is my kettle? " * (size // 20)}
        messages = [*messages, turn] if grows else [turn]
        reply = client.post(url + "/v1/chat/completions", json={"model": "m", "messages": messages}).json()
        messages.append(reply["choices"][0]["message"])
"""
REPLY = {"choices": [{"index": 0, "message": {"role": "assistant", "content": "On its way."}}]}


def in_the_window(window, name, recording, words):
    window.workspace.open(str(recording))
    finish()
    script, *arguments = map(str, words)
    folder = str(recording.parent)
    use(
        window,
        Profile(name=name, folder=folder, interpreter=sys.executable, script=script, arguments=arguments),
    )
    replayer = replay_hooks(window).replayer

    def replay():
        replayer.replay()
        wait(lambda: replayer.session)

    figure = stall(f"replay {name} in the window", replay)
    assert (replayer.outcome.ending, replayer.outcome.exit_status) == (Ending.FINISHED, 0)
    window.workspace.close_all()
    return figure


def figures(bench):
    agent, recording, replay = (bench.folder / name for name in ("agent.py", "run.thaw", "replay.thaw"))
    agent.write_text(AGENT)

    def seconds(calls, size=2000, grows=0, repeats=3):
        """Alone, recorded and replayed."""
        words = (agent, stub.url, calls, size, grows)
        ours, theirs = ("-m", "inspector"), ("--", sys.executable, *words)
        for earlier in recording, replay:  # Or freeing a larger run's files would be billed to this one.
            earlier.unlink(missing_ok=True)
        return [
            process(*command, repeats=repeats).seconds
            for command in (
                words,
                (*ours, "record", "-o", recording, *theirs),
                (*ours, "replay", recording, "-o", replay, *theirs),
            )
        ]

    def milliseconds_each(calls, **options):
        pairs = zip(seconds(calls, **options), base, strict=True)
        return [(many - one) / (calls - 1) * 1000 for many, one in pairs]

    with Stub(lambda _: REPLY) as stub:
        base = seconds(1)
        yield Figure("Start-up that a sealed replay adds", (base[2] - base[0]) * 1000, "ms")
        for calls, repeats in (1_000, 3), (10_000, 1):
            alone, recorded, frozen = milliseconds_each(calls, repeats=repeats)
            yield Figure(f"A frozen call in a run of {calls:,}", frozen, "ms", at_most=0.5)
            yield Figure(f"Recording's overhead a call, of {calls:,}", recorded - alone, "ms", at_most=0.25)
        rounds = [milliseconds_each(50, size=1_000_000, repeats=1) for _ in range(5)]
        alone, recorded, frozen = map(median, zip(*rounds, strict=True))
        yield Figure("A frozen call of 1 MB", frozen, "ms", at_most=6.5)
        yield Figure("Recording's overhead a call of 1 MB", recorded - alone, "ms", at_most=6.25)
        for turns in 30, 300:
            alone, recorded, frozen = milliseconds_each(turns, grows=1, repeats=1)
            kilobytes = recording.stat().st_size / turns / 1000
            yield Figure(f"Recording's size a turn, in a conversation of {turns}", kilobytes, "KB")
        megabytes = 2100 * turns / 2 / 1e6
        yield Figure("A frozen call in that conversation", frozen, "ms", at_most=0.5 + 6 * megabytes)

        application, window = QApplication([]), MainWindow()
        tune_interpreter(window)
        window.resize(1280, 720)
        window.show()
        shapes = {
            "10,000 calls": (10_000, 2000, 0),
            "calls of 1 MB": (50, 10**6, 0),
            "that conversation": (300, 2000, 1),
        }
        for name, shape in shapes.items():
            seconds(*shape, repeats=1)
            yield in_the_window(window, name, recording, (agent, stub.url, *shape))
        window.close()
        application.shutdown()
