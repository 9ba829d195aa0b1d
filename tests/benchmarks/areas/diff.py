"""Comparing two runs.

Both runs come from files. A nearly equal copy is of a later time, under other ids, and has one event in a
hundred changed, dropped or doubled. The window hashes a run's events in the background once it has been
shown. A diff that is asked for sooner, or on the command line, builds only the events whose records differ.
"""

import random
import time
from functools import partial

import orjson
from PySide6.QtWidgets import QApplication

from inspector.formats.opening import open_path
from inspector.formats.thaw.writer import save_runs
from inspector.ui.features.diff import show_diff
from inspector.ui.shell.interpreter import tune_interpreter
from inspector.ui.window import MainWindow
from tests.benchmarks.areas.window import finish, stall, wait
from tests.benchmarks.measuring import Figure, process
from tests.benchmarks.workload import SHAPES, TOOLS, write_lines, write_runs

TARGETS = {"deep": 0.3, "huge": 3}
DIFFERENT = "import sys; from inspector.cli.main import main; sys.exit(main(sys.argv[1:]) != 1)"


def altered(path, seed):
    """One tool call in 25, which is one event in a hundred."""
    chance = random.Random(seed)
    with path.open("rb") as file:
        for line in file:
            for span in orjson.loads(line)["resourceSpans"][0]["scopeSpans"][0]["spans"]:
                span |= {key: span[key][::-1] for key in ("traceId", "spanId", "parentSpanId")}
                span |= {key: str(int(span[key]) + 10**12) for key in span if "Time" in key}
                edit = span["name"] in TOOLS and chance.random() < 0.04 and chance.choice("cdx")
                if edit == "c":
                    result = next(pair for pair in span["attributes"] if pair["key"] == "output.value")
                    result["value"] = {"stringValue": "[]"}
                elif edit == "d":
                    yield span | {"spanId": f"{chance.getrandbits(64):016x}"}
                if edit != "x":
                    yield span


def _as_thaw(path):
    with open_path(path) as source:
        save_runs(saved := path.with_suffix(".thaw"), [source.run(source.runs()[0].id)])
    return saved


def compared(window, name, paths, *, at_once, target=None):
    workspace, runs = window.workspace, []
    for path in paths:
        source = workspace.open(str(path))
        wait() if at_once else finish()
        runs.append(source.source.run(source.source.runs()[0].id))
    began = time.perf_counter()
    longest = stall(name, partial(show_diff, window, *runs))
    seconds, diff = time.perf_counter() - began, window.show_tab("diff").diff
    yield Figure(name, seconds, "s", target, note=f"{len(diff.differences):,} differences")
    yield Figure("Longest stall meanwhile", longest.value, "ms", longest.at_most)
    window.show_tab("timeline")
    workspace.close_all()


def figures(bench):
    application, window = QApplication([]), MainWindow()
    tune_interpreter(window)
    window.resize(1280, 720)
    window.show()
    for shape, target in TARGETS.items():
        paths = bench.workload(shape), bench.folder / "other.jsonl"
        size = f"{SHAPES[shape][1]:,} events"
        write_lines(paths[1], altered(paths[0], bench.seed))
        yield from compared(window, f"{size}, 1% changed", paths, at_once=False, target=target)
        command = process("-c", DIFFERENT, "diff", *paths, "--json", repeats=1)
        yield Figure("The same with `thawpoint diff`, from nothing running", command.seconds, "s")
        yield from compared(window, "The same before hashing", paths, at_once=True, target=target)
        if shape == "deep" or bench.large:
            saved = [_as_thaw(path) for path in paths]
            yield from compared(window, "The same as .thaw files", saved, at_once=True, target=target)
            for path in saved:
                path.unlink()
            write_runs(paths[1], *SHAPES[shape], f"other than {bench.seed}")
            yield from compared(window, f"{size}, nothing shared, before hashing", paths, at_once=True)
        paths[1].unlink()
    window.close()
    application.shutdown()
