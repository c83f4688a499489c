"""Phoenix's own key, and everybody else's secrets."""

import json

import httpx
import pytest

from e2e.support.commands import pointing_at
from e2e.support.promise import check_promise
from e2e.support.trajectories import answer, tool_use, trajectory, user
from phoenix_harbor_fakes.simulator import Agent, Crash, Finish, Scenario, Trial
from tests.contract.client import Phoenix
from tests.contract.test_configured_servers import mint_viewer_key

ONE_TASK = Scenario(tasks=["a"])
WRONG_KEY = "wrong-key-0123456789"


@pytest.fixture
def viewer_key(run, auth_phoenix):
    def mint():
        with Phoenix(auth_phoenix.url, api_key=auth_phoenix.api_key) as admin:
            return mint_viewer_key(admin)

    return run.once("viewer-key", mint)


def files_holding(secret, folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if secret.encode() in path.read_bytes()]


def test_the_right_key_records_and_is_kept_nowhere(jobs, auth_phoenix, client_for, dataset_name):
    key = auth_phoenix.api_key

    job = jobs.run(ONE_TASK, env=pointing_at(auth_phoenix, key))

    check_promise(client_for(auth_phoenix.url, key), dataset_name, job.folder)
    assert key not in job.command.output
    assert files_holding(key, job.folder) == []
    with pytest.raises(httpx.HTTPStatusError, match="401"):
        client_for(auth_phoenix.url).datasets.list()


@pytest.mark.parametrize("key", [WRONG_KEY, None])
def test_a_wrong_key_or_none_stops_the_job(jobs, auth_phoenix, key):
    message = jobs.refusal(ONE_TASK, env=pointing_at(auth_phoenix, key))

    assert "PHOENIX_API_KEY" in message
    assert WRONG_KEY not in message


def test_a_misspelt_option_gets_a_suggestion_and_shows_no_key(jobs):
    message = jobs.refusal(ONE_TASK, api_key=WRONG_KEY, datset="birds")

    assert "'datset'" in message
    assert "Did you mean 'dataset'" in message
    assert WRONG_KEY not in message


def test_doctor_tells_the_keys_apart(commands, auth_phoenix, viewer_key):
    def finding(key, exit_code):
        env = pointing_at(auth_phoenix, key)
        doctor = commands.phoenix_harbor("doctor", "--json", env=env, exit_code=exit_code)
        (check,) = (c for c in json.loads(doctor.stdout)["checks"] if c["name"] == "API key")
        assert bool(check["fix"]) == bool(exit_code)
        assert not key or key not in doctor.output
        return check["finding"]

    assert "may write" in finding(auth_phoenix.api_key, 0)
    assert "only read" in finding(viewer_key, 2)
    assert "rejected" in finding(WRONG_KEY, 2)
    assert "asks for" in finding(None, 2)


def test_a_secret_that_an_agent_echoes_never_leaves_the_host(jobs, client, proxy, dataset_name):
    own, hosts, shaped = "own-7c1d9e42b6a8", "host-55e0c3f1d7b9", "ghp_" + "a1B2c3" * 6
    echo = f"Found {own} and {hosts} and {shaped} in 1 file: true"
    leaky = trajectory(user("Look."), tool_use("env", {"of": echo}, echo), answer(echo))
    scenario = Scenario(
        agents=[Agent("coder", env={"VENDOR_API_KEY": own, "USE_TOKEN": "true"})],
        trials=[
            Trial("echoes", [Finish(atif=leaky, verifier_output=echo)]),
            Trial("raises", [Crash(message=echo)]),
        ],
    )
    env = pointing_at(proxy) | {"CLOUD_SECRET": hosts, "AUTH_TOKEN": "1"}

    job = jobs.run(scenario, env=env)

    sent = b"".join(exchange.content for exchange in proxy.requests)
    assert [secret for secret in (own, hosts, shaped) if secret.encode() in sent] == []
    (experiment,) = check_promise(client, dataset_name, job.folder)
    echoes = experiment.run("echoes")
    for text in (
        echoes.output["messages"][0]["content"],
        echoes.span("env")["attributes"]["output.value"],
        echoes.evaluations["reward"].result["explanation"],
        experiment.run("raises").error,
    ):
        assert "Found " in text
        assert " in 1 file: true" in text
