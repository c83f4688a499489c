"""Tells the usual story to NVIDIA's own libraries, which write the trajectories of two agents.

python -m tests.traces.agents.nemo_writers HARBORS_WRAPPER FOLDER

It needs the packages of `NEMO` in devtools/environments.py. `saved/` holds what it wrote.
"""

import json
import runpy
import sys
from datetime import UTC, datetime
from pathlib import Path

import nemo_relay as relay

from tests.traces.agents.native_logs import (
    ANSWER,
    COMMAND,
    OPENAI_USAGE,
    OUTPUT,
    REQUEST,
    SESSION,
    openai_chat,
    stamp,
)


def at(second):
    return datetime.fromisoformat(stamp(second)).astimezone(UTC)


def nemo_agent(wrapper, path):
    """Harbor's wrapper hands the workflow's events to the toolkit's converter."""

    def event(kind, name, start, end, given, output=None, **more):
        payload = {
            "event_type": kind,
            "name": name,
            "UUID": f"{name}-{start}",
            "span_event_timestamp": None if start is None else at(start).timestamp(),
            "event_timestamp": at(end).timestamp(),
            "data": {"input": given, "output": output},
        }
        ancestry = {"function_id": "root", "function_name": "root"}
        return {"parent_id": "root", "function_ancestry": ancestry, "payload": payload | more}

    tokens = {"prompt_tokens": 1110, "cached_tokens": 1000, "completion_tokens": 20}
    used = {"usage_info": {"token_usage": tokens}}
    events = [
        event("WORKFLOW_START", "workflow", None, 1, REQUEST),
        event("LLM_END", "gpt-5", 2, 4, REQUEST, "", **used),
        event("TOOL_END", "bash", 4, 5, COMMAND, OUTPUT),
        event("LLM_END", "gpt-5", 5, 8, OUTPUT, ANSWER, **used),
        event("WORKFLOW_END", "workflow", 1, 9, REQUEST, ANSWER),
    ]
    runpy.run_path(wrapper)["_write_trajectory"](events, str(path))


def fabric(path):
    """Relay writes it, under the name that Harbor gives. Fabric copies it unchanged."""
    exporter = relay.AtifExporter(SESSION, "harbor-deepagents", "1", model_name="gpt-5")
    exporter.register("story")
    chat = openai_chat()

    def ask(messages, start, end):
        request = relay.LLMRequest({}, {"model": "gpt-5", "messages": chat[:messages]})
        call = relay.llm.call("openai", request, model_name="gpt-5", timestamp=at(start))
        reply = {"model": "gpt-5", "choices": [{"message": chat[messages]}], "usage": OPENAI_USAGE}
        relay.llm.call_end(call, reply, timestamp=at(end))

    with relay.scope.scope("agent", relay.ScopeType.Agent, timestamp=at(1), end_timestamp=at(9)):
        ask(1, 2, 4)
        tool = relay.tools.call("bash", COMMAND, tool_call_id="c1", timestamp=at(4))
        relay.tools.call_end(tool, relay.ToolExecutionResult(OUTPUT), timestamp=at(5))
        ask(3, 5, 8)
    relay.subscribers.flush()
    path.write_text(json.dumps(exporter.export(), indent=2))


if __name__ == "__main__":
    wrapper, folder = sys.argv[1:]
    nemo_agent(wrapper, Path(folder, "nemo-agent.json"))
    fabric(Path(folder, "fabric.json"))
