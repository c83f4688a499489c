"""Each agent's own log, through Harbor's converter, into Phoenix."""

import json
import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
from harbor.agents.factory import AgentFactory

from devtools.environments import HARBOR, NEMO, ROOT, environment
from phoenix_harbor.trajectories.producers.catalog import PROFILES
from tests.traces.agents.converters import WRITERS, convert
from tests.traces.agents.native_logs import ANSWER, LOGS, MODEL, OUTPUT, REQUEST
from tests.traces.atif import inputs, of_kind

CONVERTED = sorted(LOGS.keys() | WRITERS.keys())
NO_TRAJECTORY = {
    *("aider", "code-puppy", "deerflow", "dspy-rlm", "langgraph", "mcode", "nop", "oracle"),
}
# Their trajectories are written in the sandbox, by NVIDIA's libraries.
GENERAL_RULES = {"fabric", "nemo-agent"}
TOTALS_ONLY = {
    *("acp", "antigravity-cli", "cortex-code", "cursor-cli", "goose", "grok-build", "hermes"),
    *("openhands-sdk", "swe-agent", "vibe"),
}
# Harbor's figures for these leave out cache writes, or reasoning too.
HARBOR_COUNTS_TOO_FEW = {"mimo", "openclaw", "opencode", "opencode-v2"}
NO_REQUEST = {"goose", "junie", "kimi-cli", "mimo", "opencode", "opencode-v2"}
NO_REQUEST |= {"swe-agent", "trae-agent"}


@pytest.fixture
def check(trial_folder, ingest, fake_phoenix):
    def checked(name, logs, agent_result, tokens=(2220, 40)):
        config = {"agent": {"name": name, "model_name": MODEL}}
        folder = trial_folder(config=config, agent_result=agent_result)
        shutil.copy(logs / "trajectory.json", folder / "agent")

        assert ingest(folder, "--llm-inputs", "full")[0] == 0

        run = fake_phoenix.runs[-1]
        trace = fake_phoenix.trace(run.trace_id)
        calls = of_kind(trace, "LLM")
        counted = tuple(sum(s.tokens(kind) for s in calls) for kind in ("prompt", "completion"))
        assert run.output["messages"][0]["content"] == ANSWER, name
        assert of_kind(trace, "TOOL")[0].attributes["output.value"] == OUTPUT, name
        assert counted == tokens, name
        assert all(role for span in calls for role, _ in inputs(span)), name
        assert all(span.attributes["llm.provider"] for span in calls), name
        assert {span.status_code for span in trace.spans} == {"OK"}, name
        return trace

    return checked


@pytest.mark.parametrize("name", CONVERTED)
def test_the_answer_the_tools_output_and_the_tokens(check, tmp_path, name):
    harbors = convert(name, tmp_path / name)
    # Copilot's prompt tokens are in a file of their own, which an older Copilot does not write.
    tokens = (0 if name == "copilot-cli" else 2220, 40)

    trace = check(name, tmp_path / name, harbors, tokens)

    calls = [span.metadata["atif"].get("usage_source") for span in of_kind(trace, "LLM")]
    assert calls == [None, None] + ["totals"] * (name in TOTALS_ONLY)
    request = trace.roots[0].attributes.get("input.value")
    assert request == (None if name in NO_REQUEST else REQUEST)
    if harbors and harbors["n_output_tokens"]:
        agrees = (harbors["n_input_tokens"] or 0, harbors["n_output_tokens"]) == tokens
        assert agrees == (name not in HARBOR_COUNTS_TOO_FEW)


@pytest.fixture(scope="module", params=["saved", pytest.param("fresh", marks=pytest.mark.slow)])
def written_by_nemo(request, tmp_path_factory):
    if request.param == "saved":
        return Path(__file__).with_name("saved")
    folder, python = tmp_path_factory.mktemp("nemo"), environment("nemo", *NEMO) / "python"
    wrapper = find_spec("harbor.agents.installed.nemo_agent_run_wrapper").origin
    command = [python, "-m", "tests.traces.agents.nemo_writers", wrapper, folder]
    subprocess.run(command, cwd=ROOT, check=True)
    return folder


@pytest.mark.parametrize("name", sorted(GENERAL_RULES))
def test_a_trajectory_that_harbor_only_passes_on(check, written_by_nemo, tmp_path, name):
    shutil.copy(written_by_nemo / f"{name}.json", tmp_path / "trajectory.json")

    trace = check(name, tmp_path, None)

    calls = [span for span in of_kind(trace, "LLM") if span.tokens("prompt")]
    assert [(span.end_time - span.start_time).total_seconds() for span in calls] == [2, 3]
    assert trace.roots[0].attributes["input.value"] == REQUEST


@pytest.mark.slow
def test_the_converters_of_the_oldest_harbor(check, tmp_path):
    newer = {"fx", "fx-dev", "junie", "muse-code", "opencode-v2", "strands"}
    # In 0.21 the first two write no trajectory, and the third has no function to build a step.
    names = sorted(set(CONVERTED) - newer - {"kimi-code", "pi", "antigravity-sdk"})
    python = environment("oldest-harbor", HARBOR["oldest"]) / "python"
    command = [python, "-m", "tests.traces.agents.converters", tmp_path, *names]
    subprocess.run(command, cwd=ROOT, check=True)

    fewer = {"copilot-cli": (0, 40), "devin": (0, 0), "grok-build": (0, 0)}
    for name, harbors in json.loads((tmp_path / "results.json").read_text()).items():
        check(name, tmp_path / name / "agent", harbors, fewer.get(name, (2220, 40)))


def test_every_agent_that_harbor_ships_is_classified_tested_and_documented():
    shipped = set(AgentFactory.registered_names())
    profiled = {name.replace("qwen-code", "qwen-coder") for name in PROFILES}
    table = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/agents.md").read_text(), re.MULTILINE)

    assert sorted([*profiled, *NO_TRAJECTORY, *GENERAL_RULES]) == sorted(shipped)
    assert profiled == {*CONVERTED, "terminus-2"}  # which test_terminus.py runs for real
    assert sorted(re.findall(r"`(.*?)`", " ".join(table))) == sorted(shipped)
    for name in NO_TRAJECTORY:
        assert not AgentFactory.get_agent_class(name).capabilities.atif, name
