"""The diff of runs that the real recorder made."""

from inspector.analysis.diff.digests import digests_of
from inspector.analysis.diff.runs import diff_runs
from inspector.replay.profile import NamedFunction
from inspector.trace.events import Kind
from tests.replay.stub import Stub

BUSY_AGENT = """
import logging, random, sys, threading, time, uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

logging.basicConfig(level=logging.INFO)
began = time.perf_counter()
together = threading.Barrier(4)

def get_page(number):
    together.wait()
    sys.stdout.write(f"fetching {number}\\n")
    logging.info("page %s", number)
    time.sleep((4 - number) / 200)
    return {"page": number, "request_id": str(uuid.uuid4()), "at": datetime.now().isoformat()}

def get_total(number):
    return number * 2

def work(number):
    page = get_page(number)["page"]
    logging.info("have %s", page)
    sys.stdout.write(f"total {get_total(page)}\\n")

with ThreadPoolExecutor(4) as pool:
    list(pool.map(work, range(4)))
print("Done at", datetime.now().isoformat())
logging.warning("took %.6fs", time.perf_counter() - began)
print(f"Done in {(time.perf_counter() - began) * 1000:.3f} ms")
"""


def test_threads_printing_and_logging_make_no_difference(world):
    functions = {name: NamedFunction(f"__main__:{name}") for name in ("get_page", "get_total")}
    profile = world.agent(BUSY_AGENT, functions=functions, reads=[*functions])
    original = world.record(profile)
    assert original.run.summary.tool_calls == 8, original
    others = (
        world.record(profile),
        world.replay(original, profile),
        world.replay(original, profile, live=[*functions]),
    )
    for other in others:
        diff = diff_runs(original.run, other.run)
        assert [diff.difference(index).sentence for index in diff.differences] == []


def test_a_frozen_conversation_is_compared_without_being_built(world):
    with Stub(lambda _: {"choices": [{"message": {"role": "assistant", "content": "Yes."}}]}) as stub:
        agent = world.agent(f"""
            import httpx2
            messages = []
            for turn in range(5):
                messages.append(dict(role="user", content=str(turn)))
                httpx2.post(
                    "{stub.url}/v1/chat/completions",
                    json=dict(model="m", messages=messages),
                    headers=dict(authorization="Bearer made-up-key-0123456789"),
                )
        """)
        original = world.record(agent)
    replay = world.replay(original, agent).run
    assert diff_runs(original.run, replay).same
    assert [digests_of(replay).is_read[row] for row in replay.skeleton.rows_of([Kind.MODEL])] == [False] * 5
