"""Only a tracing SDK's own uploads are left out of a recording and answered with 200 in a replay."""

from inspector.replay.questions import Ending
from inspector.trace.events import Kind
from tests.replay.stub import Stub

PATHS = ["/runs/batch", "/v1/traces/ingest", "/api/2/envelope/", "/api/public/ingestion", "/v1/logs"]


def test_an_agents_request_to_a_telemetry_path_is_recorded_and_matched(world):
    with Stub(lambda request: {"created": request.path}) as stub:
        agent = world.agent(f"""
            import os
            from urllib.request import Request, urlopen
            for path in {PATHS}:
                headers = {{"Content-Type": "application/x-protobuf"}}
                print(urlopen(Request("{stub.url}" + path, os.environ["ORDER"].encode(), headers)).read())
        """)
        agent.environment["ORDER"] = "7"
        recorded = world.record(agent)
    assert len(recorded.events(Kind.HTTP)) == len(PATHS)
    assert world.replay(recorded, agent).stdout == recorded.stdout
    agent.environment["ORDER"] = "8"
    assert world.replay(recorded, agent).outcome.ending is Ending.MISSED


def test_the_langsmith_clients_uploads_are_not_part_of_the_run(world):
    with Stub(lambda request: {}) as stub:
        agent = world.agent(f"""
            import uuid, langsmith
            client = langsmith.Client("{stub.url}", api_key="dummy", info={{}}, auto_batch_tracing=False)
            run_id = str(uuid.uuid4())
            run = {{"id": run_id, "trace_id": run_id, "dotted_order": "20260101T000000000000Z" + run_id}}
            client.batch_ingest_runs(create=[run | {{"name": "a", "run_type": "chain", "inputs": {{}}}}])
        """)
        recorded = world.record(agent)
        frozen = world.replay(recorded, agent)
    assert (stub.seen, recorded.events(Kind.HTTP)) == (["POST /runs/batch"], [])
    assert (frozen.outcome.ending, frozen.outcome.exit_status) == (Ending.FINISHED, 0)
