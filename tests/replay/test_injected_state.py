"""A tool call matches on its injected state, and a replay says what a frozen call does not reproduce."""

import marshal
import sys
from unittest.mock import Mock

from inspector.probe.call_state import CallState
from inspector.replay.injected_state import INJECTED_STATE
from inspector.replay.profile import NamedFunction
from inspector.trace.events import Kind
from inspector.trace.exact_json import dumps

LANGGRAPH_AGENT = """
    import os, tempfile, time, uuid
    from datetime import datetime
    from typing import Annotated
    from langchain_core.messages import AIMessage
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import InjectedToolCallId, tool
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import InjectedState, ToolNode, ToolRuntime
    from langgraph.types import Command, interrupt
    from pydantic import BaseModel, Field

    class Session(BaseModel):
        id: uuid.UUID = Field(default_factory=uuid.uuid4)
        opened: datetime = Field(default_factory=datetime.now)

    class State(MessagesState):
        customer: str
        extras: dict

    @tool
    def get_balance(runtime: ToolRuntime) -> str:
        "Read the balance."
        return "balance of " + runtime.state["customer"]

    @tool
    def get_tenant(
        settings: RunnableConfig,
        customer: Annotated[str, InjectedState("customer")],
        call_id: Annotated[str, InjectedToolCallId],
    ) -> str:
        "Read the tenant."
        return settings["configurable"]["tenant"]

    @tool
    def issue_refund() -> str:
        "Refund after two reviews."
        return interrupt("first") + " " + interrupt("second")

    builder = StateGraph(State).add_node("tools", ToolNode([get_balance, get_tenant, issue_refund]))
    graph = builder.add_edge(START, "tools").compile(checkpointer=InMemorySaver())

    def call(name, customer, *resumes):
        config = {"configurable": {"thread_id": name + customer, "tenant": os.environ["TENANT"]}}
        request = AIMessage("", tool_calls=[{"name": name, "args": {}, "id": os.urandom(4).hex()}])
        extras = {
            "session": Session().model_dump(mode="json"),
            "started": time.monotonic(),
            "directory": tempfile.mkdtemp(dir=os.environ.get("TMPDIR")),
            "api_key": os.urandom(4).hex(),
            "catalog": [{"sku": index} for index in range(20_000)],
            "audit": [{"time": str(datetime.now()), "step": index} for index in range(10)],
        }
        os.rmdir(extras["directory"])
        messages = [("user", "Hi"), request]
        state = graph.invoke({"messages": messages, "customer": customer, "extras": extras}, config)
        for resume in resumes:
            state = graph.invoke(Command(resume=resume), config)
        print(state["messages"][-1].content)

    for customer in os.environ["CUSTOMERS"].split():
        call("get_tenant", "C-1") if customer == "tenant" else call("get_balance", customer)
    call("issue_refund", "C-1", "approve", os.environ["DECISION"])
"""
AGENTS_SDK_AGENT = """
    import asyncio, os, threading
    from dataclasses import dataclass, field
    from agents import RunContextWrapper, function_tool
    from agents.tool_context import ToolContext

    @dataclass
    class Support:
        customer: str
        name: str = ""
        lock: object = field(default_factory=threading.Lock)

    @function_tool
    async def verify(wrapper: RunContextWrapper[Support]) -> str:
        wrapper.context.name = "Zoe"
        await asyncio.sleep(0.05)
        return "verified"

    @function_tool
    async def get_balance(wrapper: RunContextWrapper[Support]) -> str:
        return "balance of " + wrapper.context.customer

    async def main():
        support = Support(os.environ["CUSTOMER"])
        def call(tool):
            context = ToolContext(support, tool_name=tool.name, tool_call_id="1", tool_arguments="{}")
            return tool.on_invoke_tool(context, "{}")
        print(await asyncio.gather(call(verify), call(get_balance)), await call(get_balance))

    asyncio.run(main())
"""
PLAIN_AGENT = """
    import threading

    OUTBOX = []
    PRICES = {index: index for index in range(50_000)}

    class Desk:
        def __init__(self):
            self.closed_count = 0

        def close(self):
            self.closed_count += 1

    def refund(order):
        order["status"] = "refunded"

    def notify(text):
        OUTBOX.append(text)

    def get_lock():
        return {"lock": threading.Lock()}

    def get_price(sku):
        return PRICES[sku]

    Desk().close(), refund({"status": "open"}), notify("done"), get_lock(), get_price(7)
"""


def test_langgraph_state_config_and_resume_values_are_matched(world):
    def create_profile(**changes):
        environment = {"CUSTOMERS": "C-1 C-2 tenant", "TENANT": "north", "DECISION": "approve"}
        return world.agent(LANGGRAPH_AGENT, environment=environment | changes)

    recorded = world.record(create_profile())
    assert recorded.stdout == "balance of C-1\nbalance of C-2\nnorth\napprove approve\n", recorded
    assert all(len(dumps(call.attributes.get(INJECTED_STATE))) < 1000 for call in recorded.events(Kind.TOOL))

    reordered = world.replay(recorded, create_profile(CUSTOMERS="C-2 C-1 tenant", DECISION="reject"))
    assert reordered.stdout == "balance of C-2\nbalance of C-1\nnorth\n", reordered
    assert reordered.outcome.miss.field == "resume"
    assert "reject" in reordered.outcome.sentence

    changed = world.replay(recorded, create_profile(TENANT="south"))
    assert (changed.outcome.miss.field, changed.stdout) == ("config.configurable.tenant", "")


def test_a_context_field_that_a_tool_changed_is_a_notice_and_no_miss(world):
    recorded = world.record(world.agent(AGENTS_SDK_AGENT, environment={"CUSTOMER": "C-1"}))
    replay = world.replay(recorded, world.agent(AGENTS_SDK_AGENT, environment={"CUSTOMER": "C-1"}))
    assert (replay.stdout, replay.outcome.failure) == (recorded.stdout, "")
    assert "verify changed context.name in memory" in replay.outcome.notices[0]
    miss = world.replay(recorded, world.agent(AGENTS_SDK_AGENT, environment={"CUSTOMER": "C-2"})).outcome.miss
    assert miss.field == "context.customer"


def test_changes_in_memory_and_printed_forms_are_announced(world):
    targets = ["Desk.close", "refund", "notify", "get_lock", "get_price"]
    functions = {target.rpartition(".")[2]: NamedFunction(f"agent:{target}") for target in targets}
    profile = world.agent(PLAIN_AGENT, interpreter=sys.executable, functions=functions)
    notices = world.replay(world.record(profile), profile).outcome.notices
    expected = [
        "state may differ: close changed self.closed_count in memory",
        "state may differ: refund changed order.status in memory",
        "state may differ: notify changed OUTBOX in memory",
        "The result of get_lock holds an object that cannot be recorded",
    ]
    assert all(text in notice for text, notice in zip(expected, notices, strict=True)), notices


def test_values_that_no_replay_reproduces_are_not_compared(world):
    source = """
        import os, time, uuid, uuid_utils
        from pydantic_ai import Agent, RunContext
        from pydantic_ai.models.test import TestModel

        def get_plan(ctx: RunContext[dict]) -> str:
            return "gold"

        fresh = {"pid": os.getpid(), "started": time.perf_counter_ns(), "trace": "t-" + os.urandom(8).hex()}
        fresh["elapsed_ms"], fresh["duration"] = time.process_time_ns(), time.process_time() / 7
        fresh["run"] = f"run-{uuid_utils.uuid7()}"
        frozen = {"id": str(uuid.uuid4()), "at": time.time_ns()}
        deps = {**fresh, "hashed": [{**fresh, **frozen}] * 9, "product": {"pid": int(os.environ["PRODUCT"])}}
        print(Agent(TestModel(), tools=[get_plan]).run_sync("Go.", deps=deps).output)
    """
    recorded = world.record(profile := world.agent(source, environment={"PRODUCT": "9000001"}))
    replay = world.replay(recorded, profile)
    assert (replay.stdout, replay.outcome.failure) == ('{"get_plan":"gold"}\n', "")
    miss = world.replay(recorded, world.agent(source, environment={"PRODUCT": "9000002"})).outcome.miss
    assert miss.field == "deps.product.pid"


def test_a_large_variable_is_sampled_after_its_budget(monkeypatch):
    database = {"orders": {f"O-{index}": {"status": "open"} for index in range(50_000)}}
    dumps_spy = Mock(wraps=marshal.dumps)
    monkeypatch.setattr(marshal, "dumps", dumps_spy)

    def list_changes(order_id, status):
        state = CallState(arguments={"database": database})
        state.begin({"order_id": order_id})
        database["orders"][order_id] = {"status": status}
        return state.end()

    assert [list_changes("O-7", "open") for _ in range(100)] == [{}] * 100
    assert dumps_spy.call_count < 30
    assert list_changes("O-25000", "refunded") == {"changed": ["database.orders.O-25000"]}
    assert "changed" in list_changes("O-new", "open")
