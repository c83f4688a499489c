"""Short ways to write ATIF and to look at spans."""

RESULT = {
    "trial_name": "task__1",
    "task_name": "task",
    "config": {"agent": {"name": "coder"}},
    "verifier_result": {"rewards": {"reward": 1}},
    "started_at": "2026-01-01T10:00:00Z",
    "finished_at": "2026-01-01T11:00:00Z",
    "agent_execution": {
        "started_at": "2026-01-01T10:01:00Z",
        "finished_at": "2026-01-01T10:50:00Z",
    },
}


def atif(*steps, name="coder", model="gpt-5", **fields):
    agent = {"name": name, "model_name": model} | fields.pop("agent", {})
    return {"schema_version": "ATIF-v1.7", "agent": agent, "steps": list(steps)} | fields


def user(message="Go.", **fields):
    return {"source": "user", "message": message} | fields


def system(message, *results, **fields):
    return agent(message, results=results) | {"source": "system"} | fields


def agent(message="Done.", calls=(), results=(), tokens=None, **fields):
    step = {"source": "agent", "message": message}
    if calls:
        step["tool_calls"] = [
            {"tool_call_id": id_, "function_name": name, "arguments": {"of": name}}
            for id_, name in calls
        ]
    if results:
        step["observation"] = {"results": list(results)}
    if tokens:
        step["metrics"] = {"prompt_tokens": tokens, "completion_tokens": 1}
    return step | fields


def result(call_id, content, **fields):
    return {"source_call_id": call_id, "content": content} | fields


def of_kind(trace, kind):
    """In the order that Phoenix shows them."""
    newest_first = trace.spans[::-1]
    spans = sorted(newest_first, key=lambda span: span.start_time)
    return [span for span in spans if span.kind == kind]


def named(trace, name):
    [span] = [span for span in trace.spans if span.name == name]
    return span


def inputs(span):
    messages = span.nested_attributes["llm"].get("input_messages", [])
    return [(m["message"].get("role"), m["message"].get("content")) for m in messages]


def prompt_tokens(trace):
    return sum(span.tokens("prompt") for span in trace.spans)
