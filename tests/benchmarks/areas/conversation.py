"""One long conversation.

The conversation has 5,000 messages, and a second, short one takes a turn after each of its tool calls. It is
read from a Claude Code session and from a recording. Each figure is the CPU time of one piece of work on a
file that has just been opened. Every request repeats the messages before it. Those are compared and not read
again, which still grows faster than the conversation. A request with new instructions is read whole.
"""

import random
import time
from functools import partial

from inspector.analysis.conversation import conversation
from inspector.analysis.diff.digests import digest_whole
from inspector.analysis.review import compute_findings
from inspector.databases.detection import open_library
from inspector.databases.library.importing import Importer
from inspector.export.cases import Case
from inspector.export.writing import Form, export
from inspector.formats.opening import open_path
from inspector.formats.thaw.writer import ThawWriter
from inspector.trace.events import Event, Exchange, Kind
from inspector.trace.messages import ModelCall
from inspector.trace.redaction.redactor import Redactor
from inspector.trace.redaction.rules import RedactionRules
from inspector.trace.runs import Context, RunHeader
from tests.benchmarks.measuring import Figure, timed
from tests.benchmarks.workload import WORDS
from tests.builders import tool
from tests.formats.logs import samples

MESSAGES = 5000


def turns(messages, seed):
    """A tool call's id, its result, and what the other conversation says then."""
    chance = random.Random(seed)
    for turn in range(messages // 2):
        yield f"call_{turn}", *(" ".join(chance.choices(WORDS, k=chance.randint(1, n))) for n in (200, 20))


def write_session(path, turns):
    records = []

    def add(kind, content, **fields):
        own = f"line-{len(records)}"
        reply = kind == "assistant" and own
        records.append(samples.claude_line(0, kind, content, "", reply, uuid=own, **fields))

    add("user", "Where is my kettle?")
    for number, (call, result, aside) in enumerate(turns):
        add("assistant", samples.uses(call))
        add("user", samples.result(call, content=result))
        add("user", aside, parent_tool_use_id=f"helper_{number // 5}")
        add("assistant", "Noted.", parent_tool_use_id=f"helper_{number // 5}")
    path.write_text(samples.lines(*records), encoding="utf-8")


def write_recording(path, turns):
    def asked(messages, reply):
        exchange = Exchange(method="POST", url=samples.MODEL_URL, body={"model": "m", "messages": messages})
        exchange.status, exchange.response = 200, samples.completion(reply)
        return Event(kind=Kind.MODEL, name="m", call=ModelCall(model="m"), exchange=exchange)

    def events():
        history = [{"role": "user", "content": "Where is my kettle?"}]
        for call, result, aside in turns:
            yield asked(history, request := samples.asks(call, "get_order", id=7))
            yield tool("get_order", {"id": 7}, result, call_id=call)
            yield asked([{"role": "user", "content": aside}], {"role": "assistant", "content": "Noted."})
            history = [*history, request, samples.answers(call, result)]

    with path.open("wb") as file:
        writer = ThawWriter(file)
        writer.run(RunHeader(id="long", recorded_here=True), Context())
        for row, event in enumerate(events()):
            writer.event("long", row, event)


def work_on(folder):
    def store(run):
        (folder / "long.db").unlink(missing_ok=True)
        with open_library(str(folder / "long.db")) as library:
            Importer(library).add([run])

    def save(form, run):
        export([Case(run)], form, folder / "long.export", Redactor(RedactionRules()))

    return {
        "findings": compute_findings,
        "the conversation": conversation,
        "hash it for a diff": lambda run: digest_whole(run, lambda share: None),
        "search it in vain for common words": lambda run: [*run.source.search("a a a a a a a")],
        "store it in a library": store,
        "save it as a case": partial(save, Form.CASE),
        "save it as a web page": partial(save, Form.HTML),
    }


def figures(bench):
    def seconds(work, path):
        with open_path(path) as source:
            return timed(partial(work, source.run(source.runs()[0].id)), clock=time.process_time)

    paths = bench.folder / "short", bench.folder / "long"
    for form, write in ("Session", write_session), ("Recording", write_recording):
        for path, messages in zip(paths, (MESSAGES // 10, MESSAGES), strict=True):
            write(path, turns(messages, bench.seed))
        for name, work in work_on(bench.folder).items():
            seconds(work, paths[0])  # It imports what it needs.
            short, long = (seconds(work, path) for path in paths)
            yield Figure(f"{form}: {name}", long, "s", note=f"a tenth of it: {short:.2f} s")
