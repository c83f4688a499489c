"""ATIF written out step by step, for tests that expect exact spans."""

import json
from pathlib import Path

MODEL = "gpt-5"


def trajectory(*steps: dict, agent: str = "coder", **fields) -> dict:
    return {
        "schema_version": "ATIF-v1.7",
        "session_id": agent,
        "agent": {"name": agent, "version": "1.0", "model_name": MODEL},
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        **fields,
    }


def user(message: str, **fields) -> dict:
    return {"source": "user", "message": message, **fields}


def answer(message: str, **fields) -> dict:
    return {"source": "agent", "message": message, **fields}


def tool_use(name: str, arguments: dict, result: str, **of_result) -> dict:
    call = {"tool_call_id": name, "function_name": name, "arguments": arguments}
    observation = {"results": [{"source_call_id": name, "content": result, **of_result}]}
    return answer(f"Using {name}.", tool_calls=[call], observation=observation)


def write_long_session(folder: Path) -> Path:
    """Two user turns, a subagent, a compaction and a continuation."""
    helper = trajectory(
        user("Find the test."), answer("It is test_io."), agent="helper", trajectory_id="helper-1"
    )
    usage = {"prompt_tokens": 120, "completion_tokens": 30, "cached_tokens": 100}
    first = trajectory(
        user("Why does the build fail?"),
        tool_use("grep", {"pattern": "error"}, "io.c:7: error") | {"metrics": usage},
        answer("A header is missing."),
        user("Then mend it."),
        {
            "source": "system",
            "message": "The context was compacted.",
            "observation": {"results": [{"content": "So far: a header is missing."}]},
            "extra": {"context_management": {"type": "compaction", "boundary": "replace"}},
        },
        tool_use("delegate", {}, "Found.", subagent_trajectory_ref=[{"trajectory_id": "helper-1"}]),
        subagent_trajectories=[helper],
        continued_trajectory_ref="trajectory.cont-1.json",
    )
    second = trajectory(user("Then mend it.", is_copied_context=True), answer("**Mended.**"))
    folder.mkdir()
    (folder / "trajectory.json").write_text(json.dumps(first))
    (folder / "trajectory.cont-1.json").write_text(json.dumps(second))
    return folder


def said(text: str) -> dict:
    """The output of a run whose agent ended on `text`."""
    return {"messages": [{"role": "assistant", "content": text}]}
