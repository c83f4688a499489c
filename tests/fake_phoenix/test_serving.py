import subprocess
import sys
from secrets import token_hex

import httpx
import pytest

from phoenix_harbor_fakes import phoenix as package
from phoenix_harbor_fakes.phoenix import FakePhoenix, LoseReply
from tests.contract.client import Phoenix, otlp_span, said


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


async def test_in_process_without_a_port():
    fake = FakePhoenix()
    fake.faults.inject(LoseReply(), "POST")

    async with httpx.AsyncClient(
        transport=httpx.ASGITransport(fake.app), base_url="http://x"
    ) as http:
        with pytest.raises(httpx.ReadError):
            await http.post("/v1/projects", json={"name": "p"})
        assert (await http.get("/v1/projects/p")).status_code == 200
    with pytest.raises(RuntimeError, match="no port"):
        _ = fake.url


def test_a_stopped_server_refuses_connections_until_it_starts_again(fake_phoenix, client):
    setup = client.set_up()

    fake_phoenix.stop()
    with pytest.raises(httpx.ConnectError):
        client.get("/healthz")
    fake_phoenix.start()

    assert list(client.examples(setup.dataset)) == ["a", "b"]


@pytest.mark.fake_phoenix("15", prefix="/s/team")
def test_the_marker_sets_options(fake_phoenix, client):
    assert fake_phoenix.url.endswith("/s/team")
    assert client.get("/arize_phoenix_version").text == "15.0.0"
    assert fake_phoenix.requests[-1].path == "/arize_phoenix_version"
    assert client.http.get(client.http.base_url.join("/healthz")).status_code == 404


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"version": 15}, "version must be"),
        ({"database": "mysql"}, "database must be"),
        ({"prefix": "team/"}, "prefix must"),
        ({"viewer_key": "v"}, "needs api_key"),
    ],
)
def test_mistaken_options(options, message):
    with pytest.raises(ValueError, match=message):
        FakePhoenix(**options)


def test_what_is_not_implemented_says_so(fake_phoenix, client):
    own = token_hex(8)
    jsonl = {"file": ("rows.jsonl", b"{}", "application/jsonl")}

    replies = {
        "GET /v1/prompts": client.get("/v1/prompts"),
        "the parameter 'sort'": client.get("/v1/projects/default/spans", sort="start_time"),
        "linking examples to spans": client.upload("d", {"a": {}}, span_ids=[own]),
        "application/jsonl": client.http.post("/v1/datasets/upload", files=jsonl),
        "its own parent": client.export("p", [otlp_span(own * 2, span_id=own, parent_id=own)]),
    }

    for feature, reply in replies.items():
        assert reply.status_code == 501
        assert feature in reply.text
    assert len(fake_phoenix.requests.unimplemented) == len(replies)
    assert "fake Phoenix" in client.graphql("{projects{edges{cursor}}}")["errors"][0]["message"]
    fake_phoenix.requests.clear()


def test_the_fixture_fails_a_test_that_ignored_a_501(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import httpx\n"
        "def test_it(fake_phoenix):\n"
        "    httpx.get(fake_phoenix.url + '/v1/prompts', trust_env=False)\n"
    )

    result = python(
        *("-m", "pytest", "--disable-plugin-autoload"),
        *("-p", "phoenix_harbor_fakes.phoenix.fixtures"),
        cwd=tmp_path,
    )

    assert result.returncode == 1
    assert "does not implement GET /v1/prompts" in result.stdout


def test_loading_the_fixtures_imports_no_server():
    code = "import sys, phoenix_harbor_fakes.phoenix.fixtures; print(*sys.modules)"

    loaded = set(python("-c", code, check=True).stdout.split())

    assert not loaded & {"starlette", "uvicorn", "graphql", "pydantic", "google.protobuf"}


def test_every_public_name_is_importable():
    assert [name for name in package.__all__ if not hasattr(package, name)] == []
    assert not hasattr(package, "Gateway")


def test_the_command_line():
    command = ["-m", "phoenix_harbor_fakes.phoenix", "--version", "15", "--api-key", "key"]
    with subprocess.Popen(
        [sys.executable, *command, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = server.stdout.readline().split()[-1]
            with Phoenix(url) as anonymous, Phoenix(url, api_key="key") as owner:
                assert owner.version == "15"
                assert said(anonymous.get("/v1/datasets")) == (401, "Invalid token")
                assert anonymous.post("/_fake/reset", None).status_code == 401
                assert owner.post("/_fake/reset", None).status_code == 204
            second = python(*command, "--port", url.rpartition(":")[2])
        finally:
            server.terminate()

    assert server.returncode == 0
    assert (second.returncode, "Address already in use" in second.stderr) == (2, True)
