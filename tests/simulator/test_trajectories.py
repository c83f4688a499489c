import json
from typing import get_args

import pytest
from harbor.models.trajectories import Trajectory as HarborTrajectory
from hypothesis import given, settings
from hypothesis import strategies as st

from phoenix_harbor_fakes.simulator import (
    Agent,
    Finish,
    Scenario,
    Trajectory,
    Trial,
    default_tools,
    generate_logs,
)

NEWEST_ATIF = len(get_args(HarborTrajectory.model_fields["schema_version"].annotation)) - 1


@st.composite
def shapes(draw):
    minor = draw(st.integers(0, NEWEST_ATIF))

    def since(first):
        return draw(st.integers(0, 3 if minor >= first else 0))

    return Trajectory(
        draw(st.integers(4, 9)),
        version=f"1.{minor}",
        user_turns=draw(st.integers(1, 3)),
        parallel_calls=draw(st.integers(1, 3)),
        tool_result_bytes=draw(st.integers(0, 3000)),
        timestamps=draw(st.booleans()),
        subagents=since(2),
        compactions=since(2),
        continuations=since(5),
        images=since(6),
    )


def fresh(steps):
    return [step for step in steps if not step.is_copied_context]


@settings(deadline=None)
@given(shapes(), st.integers())
def test_harbor_accepts_every_shape_and_finds_in_it_what_was_asked(shape, seed):
    logs = generate_logs(shape, seed=seed)

    def read(name):
        return HarborTrajectory.model_validate_json(logs.files[name])

    chain = [read("trajectory.json")]
    while chain[-1].continued_trajectory_ref:
        chain.append(read(chain[-1].continued_trajectory_ref))
    steps = [step for file in chain for step in fresh(file.steps)]
    results = [result for step in steps if step.observation for result in step.observation.results]
    embedded = {
        sub.trajectory_id: sub for file in chain for sub in file.subagent_trajectories or ()
    }
    subagents = [
        read(ref.trajectory_path) if ref.trajectory_path else embedded[ref.trajectory_id]
        for result in results
        for ref in result.subagent_trajectory_ref or ()
    ]
    images = [result.content[1].source.path for result in results if type(result.content) is list]
    calls = [call for step in steps for call in step.tool_calls or ()]
    sized = [r for r in results if r.source_call_id and len(r.content) == shape.tool_result_bytes]
    ordinary_calls = (shape.turns - shape.user_turns) * shape.parallel_calls
    metrics = [s.metrics for s in steps + [s for a in subagents for s in a.steps] if s.metrics]

    assert chain[0].schema_version == f"ATIF-v{shape.version}"
    assert len(chain) == shape.continuations + 1
    assert sum(step.source == "agent" for step in steps) == shape.turns
    assert sum(step.source == "user" for step in steps) == shape.user_turns
    assert sum("context_management" in (step.extra or {}) for step in steps) == shape.compactions
    assert len(subagents) == shape.subagents
    assert [logs.files[path][1:4] for path in images] == [b"PNG"] * shape.images
    assert len({c.tool_call_id for c in calls}) == ordinary_calls + shape.subagents + shape.images
    assert len(sized) >= ordinary_calls
    assert {step.timestamp is not None for step in steps} == {shape.timestamps}
    assert (steps[-1].source, steps[-1].tool_calls) == ("agent", None)
    assert logs.totals["total_prompt_tokens"] == sum(call.prompt_tokens for call in metrics)
    assert all(call.cached_tokens <= call.prompt_tokens for call in metrics)


def test_the_seed_decides_the_text():
    first, again, other = (generate_logs(Trajectory(), seed=seed).files for seed in (1, 1, 2))

    assert first == again != other


@pytest.mark.parametrize("damage", ["truncated", "empty", "not_atif"])
def test_harbor_rejects_a_damaged_file(damage):
    content = generate_logs(Trajectory(damage=damage)).files["trajectory.json"]

    with pytest.raises(ValueError, match="validation error"):
        HarborTrajectory.model_validate_json(content)


def test_dangling_references_name_files_that_are_missing():
    files = generate_logs(Trajectory(6, subagents=2, continuations=1, damage="dangling")).files

    assert list(files) == ["trajectory.json"]
    assert b'"trajectory.cont-1.json"' in files["trajectory.json"]
    assert b'"trajectory.subagent-1.json"' in files["trajectory.json"]


def test_a_trial_shows_the_agents_harness_and_counts_its_tokens(simulator):
    tools = default_tools()[:1]
    agent = Agent("coder", model="acme/m", version="2.1", system_prompt="Do $task.", tools=tools)

    trial = simulator.play_sync(Scenario(tasks=["a"], agents=[agent])).trial("a")

    written = json.loads((trial.folder / "agent/trajectory.json").read_bytes())
    assert written["agent"] == {
        "name": "coder",
        "version": "2.1",
        "model_name": "acme/m",
        "tool_definitions": tools,
    }
    assert [step["message"] for step in written["steps"][:2]] == ["Do a.", "Complete the task a.\n"]
    calls = [step["metrics"] for step in written["steps"][2:]]
    usage = trial.raw["agent_result"]
    assert usage["n_input_tokens"] == sum(call["prompt_tokens"] for call in calls)
    assert usage["n_cache_tokens"] == sum(call["cached_tokens"] for call in calls)
    assert usage["cost_usd"] == pytest.approx(sum(call["cost_usd"] for call in calls))


def test_given_trajectories_are_written_as_they_are(simulator, tmp_path):
    files = generate_logs(Trajectory(continuations=1)).files
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    given = {"steps": [], "final_metrics": {"total_prompt_tokens": 7}}
    outcomes = {
        "dict": Finish(atif=given),
        "bytes": Finish(atif=b"\xef\xbb\xbf{"),
        "folder": Finish(atif=tmp_path),
        "file": Finish(atif=tmp_path / "trajectory.cont-1.json"),
        "absent": Finish(trajectory=None),
    }

    job = simulator.play_sync(Scenario(trials=[Trial(k, [v]) for k, v in outcomes.items()]))

    def logs(task):
        return {path.name: path.read_bytes() for path in job.trial(task).folder.glob("agent/*")}

    assert json.loads(logs("dict")["trajectory.json"]) == given
    assert job.trial("dict").raw["agent_result"]["n_input_tokens"] == 7
    assert logs("bytes") == {"trajectory.json": b"\xef\xbb\xbf{"}
    assert logs("folder") == files
    assert logs("file") == {"trajectory.json": files["trajectory.cont-1.json"]}
    assert logs("absent") == {}
    assert [trial.exception for trial in job.trials] == [None] * 5


def test_given_bytes_need_not_be_text(simulator):
    job = simulator.play_sync(Scenario(trials=[Trial("a", [Finish(atif=b"\xff\xfe{\0")])]))

    assert (job.trial("a").folder / "agent/trajectory.json").read_bytes() == b"\xff\xfe{\0"
    assert job.trial("a").reward == 1
