"""In the window.

A step is timed from the user's action until its result is painted, and the figure is the 95th percentile.
A stall is the longest that the event loop went unserved, by a timer that asks for a turn every 2 ms.
The window is 1280 by 720. The million events are made in memory; with `--large` they are read from a file.
"""

import json
import time
from functools import partial

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from inspector.trace.events import Kind, Status
from inspector.trace.memory import MemorySource
from inspector.trace.runs import Context, RunHeader, RunStatus, summarise
from inspector.trace.skeleton import ROW, Skeleton
from inspector.ui.shell.interpreter import tune_interpreter
from inspector.ui.tasks import activity
from inspector.ui.window import MainWindow
from tests.benchmarks.areas.start import MEMORY
from tests.benchmarks.measuring import Figure
from tests.benchmarks.workload import WORDS, write_lines, write_runs
from tests.builders import tool
from tests.formats.spans import making
from tests.ui.samples import NOON

FRAME, SELECTION, STALL = 16, 25, 100  # Milliseconds.


def wait(busy=lambda: activity().pressing):
    QApplication.processEvents()
    while busy():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    QApplication.processEvents()


def finish():
    wait(lambda: activity().jobs)


def stall(name, *actions):
    beats = [time.perf_counter()]
    timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start()
    for action in actions:
        action()
        wait()
        beats.append(time.perf_counter())
    timer.stop()
    note = f"done in {beats[-1] - beats[0]:.2f} s"
    return Figure(f"Stall: {name}", np.diff(beats).max() * 1e3, "ms", STALL, note=note)


def each(name, target, action, values, rest=0):
    """`rest` milliseconds pass before each step, in which background work takes up its stride again."""
    seconds, resting = [], QTimer(singleShot=True)
    for value in values:
        if rest:
            resting.start(rest)
            wait(resting.isActive)
        began = time.perf_counter()
        action(value)
        wait()
        seconds.append(time.perf_counter() - began)
    median, slow = np.percentile(seconds, (50, 95)) * 1e3
    return Figure(name, slow, "ms", target, note=f"median {median:.1f}")


def megabytes():
    return psutil.Process().memory_info().rss / 1e6


class Million(MemorySource):
    """Steps of three calls each, as columns only: the timeline reads nothing else."""

    def __init__(self, random, count=1_000_000):
        super().__init__("a million events")
        at, rows = np.arange(count), np.zeros(count, ROW)
        rows["parent"] = np.where(at % 4 == 1, 0, at - (at - 1) % 4)
        rows["kind"] = np.array([Kind.TOOL, Kind.SPAN, Kind.MODEL, Kind.TOOL])[at % 4]
        rows["start"] = NOON + at * 10**6
        rows["end"] = rows["start"] + random.integers(1, 3 * 10**6, count)
        rows["status"] = np.where(random.random(count) < 0.03, Status.ERROR, Status.OK)
        rows["name"] = 1
        rows[0] = (-1, NOON, rows["end"].max(), *[0] * 4, 1, *[0] * 5)
        skeleton = Skeleton(rows, ["", "step"])
        self._runs["million"] = (skeleton, Context(), [tool("step")] * count)
        self.summaries["million"] = summarise(RunHeader(id="million"), skeleton)


def fifty_files(window, bench, random):
    """The first five are not counted, since they load libraries and the table of prices."""
    sizes = []
    for number in range(55):
        write_runs(path := bench.folder / f"file-{number}.jsonl", 1, 500, f"{bench.seed}/{number}")
        window.workspace.open(str(path))
        finish()
        window.workspace.close_all()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        sizes.append(megabytes())
        path.unlink()
    yield Figure("Memory gained by opening and closing fifty files", sizes[-1] - sizes[4], "MB")


def large_files(window, bench, random):
    workspace, search = window.workspace, window.search_box.wanted.emit
    for shape in ("deep", "huge"):
        workspace.close_all()
        yield stall(f"open {shape}", opening(window, bench.workload(shape)))
        rows = random.integers(workspace.run.summary.events, size=100).tolist()
        if shape == "huge":
            yield each(
                "Select an event while its findings are sought", SELECTION, workspace.select, rows[:50]
            )
            yield each("The same, ten times a second", SELECTION, workspace.select, rows[50:], rest=100)
        yield stall(f"seek the findings of {shape}, and hash its events", finish)
        yield each(f"Select an event of {shape}", SELECTION, workspace.select, rows)
        yield Figure(f"Memory with {shape} open and its findings", megabytes(), "MB", MEMORY[shape])
    yield stall("search huge in vain", partial(search, "no such order"), partial(search, ""))
    for name, text in ("a common word", "refund"), ("common words in an order that it lacks", "a " * 12):
        yield stall(f"search huge for {name}", partial(search, text), partial(search, ""))
    yield stall("read the conversation of huge", partial(window.show_tab, "conversation"))
    yield each("Select an event beside it", SELECTION, workspace.select, rows)


def a_million_events(window, bench, random):
    workspace, timeline = window.workspace, window.show_tab("timeline")
    if bench.large:
        yield stall("open a million events", opening(window, bench.workload("million")))
        yield Figure("Memory, a million events", megabytes(), "MB", 1000)
    else:
        yield stall("show a million events", partial(workspace.add_source, Million(random)))
    activity().cancel_all()
    plot, tree, bar = timeline.plot, timeline.tree, timeline.tree.verticalScrollBar()
    workspace.select(tree.count // 2)
    yield each("Zoom a million events", FRAME, plot.zoom, [1 / 1.3] * 40 + [1.3] * 40)
    plot.set_tracking(True)  # So that the bars are in view.
    yield each("Pan them", FRAME, plot.pan, ([0.02] * 10 + [-0.02] * 10) * 5)
    plot.set_tracking(True)
    yield each("Scroll them", FRAME, bar.setValue, random.integers(bar.maximum(), size=100).tolist())
    yield each("Select one", SELECTION, workspace.select, random.integers(tree.count, size=100).tolist())
    yield each("Fold or unfold them all", STALL, tree.fold_all, [True, False] * 3)
    statuses = [frozenset({Status.ERROR}), frozenset()] * 3
    yield each("Filter them", STALL, partial(tree.set_filter, frozenset()), statuses)


def opening(window, path):
    return partial(window.workspace.open, str(path))


def a_long_conversation(window, bench, random):
    messages = [
        {"role": ("user", "assistant")[at % 2], "content": " ".join(random.choice(WORDS, length))}
        for at, length in enumerate(random.integers(3, 200, 5000))
    ]
    (path := bench.folder / "chat.json").write_text(json.dumps({"messages": messages}))
    showing = partial(window.show_tab, "conversation")
    yield stall("open a conversation of 5,000 messages", opening(window, path), showing, finish)
    rows = random.integers(window.workspace.run.summary.events, size=100).tolist()
    yield each("Select an event of it", SELECTION, window.workspace.select, rows)
    yield each("Scroll it", FRAME, showing().view.verticalScrollBar().setValue, range(0, 9000, 90))


def large_payloads(window, bench, random):
    path = bench.folder / "payload.jsonl"
    records = json.dumps([{"id": at, "note": "0123456789" * 23} for at in range(200_000)])
    for form, payload in (("text", "0123456789" * 5_000_000), ("JSON", records)):
        window.workspace.close_all()
        write_lines(path, [making.span("dump", 0, 1, making.tool("dump", {}, payload))])
        tabs = (partial(window.show_tab, key) for key in ("conversation", "timeline"))
        yield stall(f"open a result of 50 MB of {form}", opening(window, path), *tabs, finish)
    path.unlink()


def a_long_list(window, bench, random):
    path, runs = bench.folder / "runs.jsonl", window.runs
    write_lines(
        path,
        (
            making.span(f"ticket {at}", at, at + took, {}, trace=at, error="late" if took > 900 else None)
            for at, took in enumerate(random.integers(1, 1000, 100_000).tolist())
        ),
    )
    yield stall("open a list of 100,000 runs", opening(window, path), finish)
    failed = partial(runs.set_query, statuses=frozenset({RunStatus.ERRORS}))
    everything = partial(runs.set_query, statuses=frozenset())
    yield stall("sort and filter them", partial(runs.set_query, sort="duration"), failed, everything)
    yield stall("scroll to the last", *[runs.view.scrollToBottom] * 10)
    yield each("Choose the next run", STALL, runs.step, [1] * 20)


WORK = (fifty_files, large_files, a_million_events, a_long_conversation, large_payloads, a_long_list)


def figures(bench):
    application = QApplication([])
    window = MainWindow()
    tune_interpreter(window)
    window.resize(1280, 720)
    window.show()
    for work in WORK:
        wait()
        yield from work(window, bench, np.random.default_rng(bench.seed))
        window.workspace.close_all()
        window.show_tab("timeline")
    window.close()
    application.shutdown()
