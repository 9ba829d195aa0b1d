"""Reads the model-labelled transcripts beside this file.

A blank line separates transcripts. Each line is `role: text`; the role `call` holds a tool's name and its
arguments. LABEL marks a private value with its kind, or with `keep` one that must stay. `⏎` is a line break.
"""

import re
from pathlib import Path

LABEL = re.compile(r"‹(\w+):(.*?)›")


def read_corpus(name):
    text = re.sub(r"^#.*\n", "", Path(__file__).with_name(f"{name}.txt").read_text(), flags=re.MULTILINE)
    return [parse_transcript(block, index) for index, block in enumerate(text.strip().split("\n\n"))]


def parse_transcript(block, index):
    messages, call_id = [], ""
    for line in LABEL.sub(r"\2", block).split("\n"):
        role, _, content = line.replace("⏎", "\n").partition(": ")
        if role == "call":
            name, _, arguments = content.partition(" ")
            call_id = f"call_{index}_{len(messages)}"
            call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        elif role == "tool":
            messages.append({"role": role, "content": content, "tool_call_id": call_id})
        else:
            messages.append({"role": role, "content": content})
    labels = [(kind, value.replace("⏎", "\n")) for kind, value in LABEL.findall(block)]
    return {
        "messages": messages,
        "private": [{"kind": kind, "value": value} for kind, value in labels if kind != "keep"],
        "keep": [value for kind, value in labels if kind == "keep"],
    }
