"""Functions as boundaries: their types, errors, threads, clocks and logs."""

import json

import pytest

from inspector.analysis.diff.runs import diff_runs
from inspector.probe import errors, values
from inspector.replay.profile import NamedFunction
from inspector.trace.events import Event, Kind, Origin
from inspector.trace.marks import Verdict, verdict_of
from inspector.trace.runs import Context
from tests.builders import model, run_of, say
from tests.replay.stub import Stub


def twice(world, source, **named):
    """Record and replay, and require the same output and no difference."""
    functions = {name: NamedFunction(f"agent:{name}", kind) for name, kind in named.items()}
    agent = world.agent(source, functions=functions)
    recorded = world.record(agent)
    assert recorded.outcome.exit_status == 0, recorded
    frozen = world.replay(recorded, agent)
    assert (frozen.stdout, frozen.requests, frozen.outcome.exit_status) == (recorded.stdout, [], 0), frozen
    assert diff_runs(recorded.run, frozen.run).first is None
    return recorded, frozen


def test_results_and_errors_keep_their_types(world):
    source = """
        import collections, dataclasses, datetime, decimal, enum, os, pathlib, uuid, zoneinfo
        import pydantic, requests

        class Tier(enum.Enum): GOLD = "gold"
        Pair = collections.namedtuple("Pair", "a b")
        @dataclasses.dataclass(frozen=True, slots=True)
        class Money: amount: decimal.Decimal
        class Customer(pydantic.BaseModel):
            since: datetime.date
            tier: Tier
            note: str = ""
        class Declined(Exception):
            def __init__(self, code, *, retry): super().__init__(f"code {code}"); self.retry = retry

        def look():
            paris = datetime.datetime(2026, 1, 2, tzinfo=zoneinfo.ZoneInfo("Europe/Paris"))
            return [Customer(since="2020-01-02", tier="gold"), Money(decimal.Decimal("1.10")),
                    Pair(1, (2,)), paris, {1: {2, 3}, (4, 5): b"\\xff"}, uuid.UUID(int=7),
                    pathlib.Path("a"), float("nan"), 2**70, "\\ud83d"]
        def rows(): yield from (1, 2)
        def fail(how):
            if how == "own": raise Declined(51, retry=True)
            if how == "os": open("/no/such/file")
            if how == "model": Customer()
            if how == "http": requests.get(os.environ["SUPPORT_API_URL"] + "/nowhere").raise_for_status()
            return {}[how]

        print(ascii(found := look()), found[0].model_dump(exclude_unset=True), next(rows()))
        for how in "own", "os", "model", "http", "key":
            try:
                fail(how)
            except Declined as error: print(type(error) is Declined, error, error.retry)
            except requests.HTTPError as error: print(error.response.status_code, error.response.json())
            except (FileNotFoundError, KeyError) as error: print(repr(error), error)
            except pydantic.ValidationError as error: print(error, error.error_count())
    """
    _, frozen = twice(world, source, look="tool", rows="tool", fail="tool")
    assert "Money(amount=Decimal('1.10'))" in frozen.stdout
    assert {event.origin for event in frozen.events(Kind.TOOL)} == {Origin.RECORDED}


def test_a_type_name_imports_and_calls_nothing(tmp_path, capsys):
    made = tmp_path / "made"
    for name in "this:s", "os:mkdir", "subprocess:Popen", "logging:FileHandler", "pathlib:Path":
        assert values.decode({"filename": str(made)}, {"as": "object", "class": name}) == {
            "filename": str(made)
        }
        error = errors.rebuild({"message": "m"}, {"class": name, "args": [[str(made)], None]})
        assert (isinstance(error, Exception), str(error)) == (True, "m")
    assert (made.exists(), capsys.readouterr().out) == (False, "")


def test_parallel_calls_get_their_own_answers(world):
    source = """
        import asyncio, concurrent.futures, json, os, threading, time, uuid
        from urllib.request import urlopen
        import httpx2

        API = os.environ["SUPPORT_API_URL"]
        def asking(n): return {"model": f"m{n}", "messages": [{"role": "user", "content": f"Question {n}"}]}
        def fetch(n):
            thread = threading.Thread(target=urlopen, args=(f"{API}/crm/customers/{n}",))
            thread.start(), thread.join()
            return n, str(uuid.uuid4())
        async def ask_all(order):
            async with httpx2.AsyncClient() as client:
                posts = (client.post(f"{API}/v1/chat/completions", json=asking(n)) for n in order)
                replies = await asyncio.gather(*posts)
            return sorted((n, reply.json()["id"]) for n, reply in zip(order, replies))

        order = sorted(range(8), key=lambda _: os.urandom(4))
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            print(sorted(pool.map(fetch, order)))
        print(asyncio.run(ask_all(order)))
    """
    agent = world.agent(source, functions={"fetch": NamedFunction("agent:fetch")})
    recorded = world.record(agent)
    frozen = world.replay(recorded, agent)
    assert (frozen.stdout, frozen.requests) == (recorded.stdout, [])
    for event in recorded.events(Kind.HTTP):
        assert event.exchange.url.endswith(f"/{recorded.run.event(event.parent).input['n']}")


def test_the_clock_and_random_values_are_frozen_for_the_agents_own_code(world):
    source = """
        import asyncio, dataclasses, random, secrets, time, uuid
        from datetime import date, datetime, timezone
        from time import time as now

        @dataclasses.dataclass
        class Case: id: uuid.UUID = dataclasses.field(default_factory=uuid.uuid4)
        cards = [object(), *"abcdefgh"]
        first = cards[0]
        random.shuffle(x=cards)
        asyncio.run(asyncio.sleep(0.001))
        print(now(), time.time_ns(), time.strftime("%S"), datetime.now(timezone.utc),
              datetime.today(), date.today())
        print(type(datetime.now()) is datetime, Case(), secrets.token_hex(), cards.index(first))
        print(random.random(), random.randint(1, 10**9), random.choice(seq=range(10**9)),
              random.sample("abcdefgh", k=4))
    """
    recorded, _ = twice(world, source)
    assert len(recorded.events(Kind.CLOCK)) == 7
    thawed = world.replay(recorded, world.agent(source), live=["random"])
    assert [
        a == b for a, b in zip(thawed.stdout.splitlines(), recorded.stdout.splitlines(), strict=True)
    ] == [True, False, False]


@pytest.mark.parametrize(("has_turns", "passed"), [(True, "argument"), (False, "argument"), (False, "stdin")])
def test_under_another_tools_trace_the_clock_starts_with_the_run_and_the_user_is_answered(
    world, has_turns, passed
):
    opening, later = (
        [say("system", "Today is 2020-09-14."), say("user", "Hi")],
        [say("assistant", "Yes?"), say("user", "Bye")],
    )
    start = 1_600_000_000 * 10**9
    events = [
        Event(kind=Kind.USER, name="user", input="Hi"),
        model(opening, "Yes?", start=start),
        Event(kind=Kind.USER, name="user", input="Bye"),
        model(opening + later, "Goodbye."),
    ]
    original = run_of(*(events if has_turns else events[1::2]), context=Context(input="Hi"))
    source = """
        import datetime, json, os, sys
        from urllib.request import urlopen
        messages = [{"role": "system", "content": f"Today is {datetime.date.today()}."}]
        said = sys.argv[1] if sys.argv[1:] else sys.stdin.read()
        print(datetime.date.today().year)
        while True:
            messages.append({"role": "user", "content": said})
            body = json.dumps({"model": "m", "messages": messages}).encode()
            reply = json.load(urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body))
            messages.append(reply["choices"][0]["message"])
            print(messages[-1]["content"])
            try:
                said = input()
            except EOFError:
                break
    """
    replayed = world.replay(original, world.agent(source, input=passed))
    assert (replayed.stdout, replayed.requests) == ("2020\nYes?\nGoodbye.\n", [])
    assert "time in the prompt differs" in replayed.events(Kind.MODEL)[0].note


def test_named_functions_and_logged_marks_become_events(world):
    source = """
        import functools, logging, os
        log = logging.getLogger("desk")
        @functools.cache
        def recall(key): return os.urandom(4).hex()
        def ask_manager(tool):
            print("asking")
            return True
        log.info("Looked at %s", recall("ticket"))
        log.info("checked", extra={"step": "policy_check", "action": "issue_refund", "status": "denied"})
        log.info({"action": "prompt_template", "status": "ok", "template": "Hi {name}",
                  "variables": {"name": "Zoë"}})
        ask_manager("issue_refund")
    """
    agent = world.agent(
        source,
        functions={
            "recall": NamedFunction("agent:recall", "memory"),
            "manager": NamedFunction("agent:ask_manager", "approval"),
        },
    )
    recorded = world.record(agent)
    events = recorded.events()
    assert [event.kind for event in events] == [
        Kind.MEMORY,
        Kind.LOG,
        Kind.POLICY,
        Kind.PROMPT,
        Kind.APPROVAL,
        Kind.OUTPUT,
    ]
    assert (verdict_of(events[2]), events[3].input["variables"], recorded.stderr) == (
        Verdict.DENIED,
        {"name": "Zoë"},
        "",
    )
    assert diff_runs(recorded.run, world.replay(recorded, agent).run).same


def test_a_librarys_log_is_an_event_only_as_a_mark(world):
    library = world.folder / "site-packages"
    library.mkdir()
    (library / "desk.py").write_text(
        "import logging\n"
        "logging.getLogger('desk').info('chatter')\n"
        "logging.getLogger('desk').info('done', extra={'action': 'refund', 'status': 'ok'})\n"
    )
    source = f"""
        import logging, sys
        sys.path.append({str(library)!r})
        import desk
        logging.info("by the module")
        logging.LoggerAdapter(logging.getLogger("own"), {{}}).info("by an adapter")
    """
    names = [event.name for event in world.record(world.agent(source)).events()]
    assert names == ["refund", "by the module", "by an adapter"]


def test_langchain_retrievers_templates_and_async_tools(world):
    source = """
        import asyncio, os
        from langchain_core.documents import Document
        from langchain_core.prompts import ChatPromptTemplate
        from langchain_core.retrievers import BaseRetriever
        from langchain_core.tools import BaseTool, tool

        class Policies(BaseRetriever):
            def _get_relevant_documents(self, query, *, run_manager):
                return [Document(os.urandom(4).hex(), metadata={"query": query})]
        @tool("lookup")
        async def differently_named(order_id: str) -> str:
            "Look up an order."
            return os.urandom(4).hex()
        class Stock(BaseTool):
            name: str = "stock"
            description: str = "Count."
            def _run(self, item: str): return os.urandom(4).hex()

        print(Policies().invoke("refunds"), asyncio.run(Policies().ainvoke("returns")))
        print(asyncio.run(differently_named.ainvoke({"order_id": "O-77"})))
        print(asyncio.run(Stock().ainvoke("kettle")))
        template = ChatPromptTemplate([("system", "Help {name}."), ("user", "{ticket}")])
        template.invoke({"name": "Zoë", "ticket": "7"})
    """
    recorded, _ = twice(world, source)
    assert [(event.name, event.input) for event in recorded.events(Kind.RETRIEVAL, Kind.TOOL)] == [
        ("Policies", "refunds"),
        ("Policies", "returns"),
        ("lookup", {"order_id": "O-77"}),
        ("stock", {"item": "kettle"}),
    ]
    assert recorded.events(Kind.RETRIEVAL)[0].documents[0].metadata == {"query": "refunds"}
    assert recorded.events(Kind.PROMPT)[0].input == {
        "template": "Help {name}.\n{ticket}",
        "variables": {"name": "Zoë", "ticket": "7"},
    }


def test_gemini_with_its_automatic_function_calling(world):
    def answer(request):
        called = b"functionResponse" in request.body
        part = (
            {"text": "Refunded."}
            if called
            else {"functionCall": {"name": "issue_refund", "args": {"amount": 4}}}
        )
        reply = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
        return request.stream([f"data: {json.dumps(reply)}\r\n\r\n"]) if "stream" in request.path else reply

    with Stub(answer) as stub:
        source = f"""
            import asyncio, os, requests
            from google import genai

            def issue_refund(amount: int) -> dict:
                "Refund."
                url = os.environ["SUPPORT_API_URL"] + "/payments/refunds"
                return requests.post(url, json=[amount]).json()
            client = genai.Client(api_key="dummy", http_options={{"base_url": "{stub.url}"}})
            asked = dict(model="gemini-2.5-flash", contents="Ticket 7", config={{"tools": [issue_refund]}})
            async def streamed():
                async for chunk in await client.aio.models.generate_content_stream(**asked):
                    if chunk.text: print(chunk.text)
            print(client.models.generate_content(**asked).text)
            asyncio.run(streamed())
        """
        recorded, frozen = twice(world, source)
        assert len(stub.seen) == 4
    assert (frozen.stdout, recorded.requests) == ("Refunded.\n" * 2, ["POST /payments/refunds"] * 2)
    assert (recorded.run.summary.tool_calls, recorded.run.summary.models) == (2, ["gemini-2.5-flash"])


def test_a_loop_over_standard_input_is_the_users_turns(world):
    agent = world.agent("import sys\nfor line in sys.stdin: print(line.upper(), end='')", input="stdin")
    recorded = world.record(agent, input="hello\nbye\n")
    agent.input = "none"
    assert [recorded.stdout, world.replay(recorded, agent).stdout] == ["HELLO\nBYE\n"] * 2
