"""The stack of compose/, and the controls that tests use on it."""

import os

import httpx
import pytest

from phoenix_harbor_fakes.containers.engine import engine


def create_dataset(client, name):
    return client.datasets.create_dataset(name=name, inputs=[{"question": name}], timeout=60)


def questions(client, name):
    dataset = client.datasets.get_dataset(dataset=name, timeout=60)
    return [example["input"]["question"] for example in dataset.examples]


def members(phoenix):
    project = f"com.docker.compose.project={phoenix.project_name}"
    return engine().containers.list(filters={"label": project}, ignore_removed=True)


@pytest.mark.matrix
@pytest.mark.skipif("STACK_PHOENIX_IMAGE" in os.environ, reason="any version may be in that image")
def test_the_versions_are_those_of_the_table(phoenix_container, commands, combination):
    served = httpx.get(f"{phoenix_container.url}/arize_phoenix_version").text

    assert served == combination.phoenix_release
    assert commands.harbor("--version").stdout.strip() == combination.harbor_release


@pytest.mark.matrix
def test_data_goes_to_the_chosen_database(phoenix_container, client, combination, dataset_name):
    create_dataset(client, dataset_name)

    query = "select name from datasets"
    if combination.database == "postgres":
        service, command = "postgres", ["psql", "--username", "postgres", "--command", query]
    else:
        service, command = "phoenix", ["python3", "-m", "sqlite3", "/data/phoenix.db", query]
        assert not any("postgres" in member.name for member in members(phoenix_container))
    stored = phoenix_container.container(service).exec_run(command).output
    assert dataset_name in stored.decode()


def test_only_phoenix_is_published_and_only_on_loopback(phoenix_container):
    def published(service):
        ports = phoenix_container.container(service).ports.values()
        return [f"http://{b['HostIp']}:{b['HostPort']}" for port in ports for b in port or ()]

    assert published("phoenix") == [phoenix_container.url]
    assert published("postgres") == []


def test_the_wheel_is_installed_outside_the_checkout(commands, pytestconfig):
    script = "import phoenix_harbor as p, phoenix_harbor_fakes as f; print(p.__file__, f.__file__)"

    places = commands.start("python", "-c", script).wait().stdout.split()

    assert [place.startswith(str(commands.programs.parent)) for place in places] == [True, True]
    assert not commands.programs.is_relative_to(pytestconfig.rootpath)


def test_auth_admits_only_the_right_key(auth_phoenix, client_for, dataset_name):
    client = client_for(auth_phoenix.url, auth_phoenix.api_key)
    create_dataset(client, dataset_name)

    assert questions(client, dataset_name) == [dataset_name]
    for key in (None, "wrong"):
        with pytest.raises(httpx.HTTPStatusError, match="401"):
            client_for(auth_phoenix.url, key).datasets.list()


@pytest.mark.parametrize(
    ("harm", "cure", "symptom"),
    [
        ("kill", "start", httpx.ConnectError),
        ("pause", "unpause", httpx.ReadTimeout),
        ("disconnect", "reconnect", httpx.ConnectError),
        ("pause", "mend", httpx.ReadTimeout),
        ("disconnect", "mend", httpx.ConnectError),
    ],
)
def test_url_and_data_outlast_an_outage(
    disposable_phoenix, client_for, dataset_name, harm, cure, symptom
):
    url = disposable_phoenix.url
    create_dataset(client_for(url), dataset_name)

    getattr(disposable_phoenix, harm)()
    with pytest.raises(symptom):
        httpx.get(f"{url}/healthz", timeout=httpx.Timeout(30, read=1))
    getattr(disposable_phoenix, cure)()

    assert questions(client_for(url), dataset_name) == [dataset_name]


def test_postgres_restarts_under_a_running_phoenix(disposable_phoenix, client_for, dataset_name):
    def started(service):
        return disposable_phoenix.container(service).attrs["State"]["StartedAt"]

    client = client_for(disposable_phoenix.url)
    create_dataset(client, dataset_name)
    phoenix, postgres = started("phoenix"), started("postgres")

    disposable_phoenix.restart_postgres()

    assert started("postgres") != postgres
    assert started("phoenix") == phoenix
    assert questions(client, dataset_name) == [dataset_name]
