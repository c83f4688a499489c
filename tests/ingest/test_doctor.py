import json
import subprocess
import sys
from importlib import metadata

import pytest
from typer.testing import CliRunner

from phoenix_harbor.cli import app
from phoenix_harbor_fakes.phoenix import Status


def doctor(url, *arguments):
    result = CliRunner().invoke(app, ["doctor", "--json", "--endpoint", url, *arguments])
    return result.exit_code, {check["name"]: check for check in json.loads(result.stdout)["checks"]}


def test_a_healthy_installation(fake_phoenix):
    from harbor.cli.plugin_registry import resolve_plugin_import_path

    code, checks = doctor(fake_phoenix.url)

    assert code == 0
    assert checks["Harbor"]["finding"] == metadata.version("harbor")
    assert checks["Phoenix"]["finding"] == f"20.26.1 at {fake_phoenix.url}"
    assert checks["--plugin phoenix"]["status"] == "ok"
    # The official client is installed beside us here, and registers this name too.
    ours = resolve_plugin_import_path("arize-phoenix").startswith("phoenix_harbor")
    shared = checks["--plugin arize-phoenix"]
    assert shared["finding"].startswith(
        "loads phoenix-harbor" if ours else "loads arize-phoenix-client"
    )
    assert (shared["status"], "--plugin phoenix" in shared["fix"]) == ("warning", True)
    assert fake_phoenix.requests.writes == []


@pytest.mark.parametrize(
    ("state", "reason"),
    [("read_only", "disabled in read-only mode"), ("storage_locked", "insufficient storage")],
)
def test_a_server_that_takes_no_writes(fake_phoenix, state, reason):
    setattr(fake_phoenix, state, True)

    code, checks = doctor(fake_phoenix.url)

    assert (code, reason in checks["Writing"]["finding"]) == (2, True)
    assert fake_phoenix.requests.writes == []


@pytest.mark.fake_phoenix(api_key="right-key-1", viewer_key="viewer-key-1")
@pytest.mark.parametrize(
    ("key", "finding"),
    [
        ("right-key-1", "may write"),
        ("viewer-key-1", "only read"),
        ("wrong-key-1", "rejected"),
        ("", "asks for"),
    ],
)
def test_the_key(fake_phoenix, key, finding):
    code, checks = doctor(fake_phoenix.url, "--api-key", key)

    assert finding in checks["API key"]["finding"]
    assert (code, bool(checks["API key"]["fix"])) == ((0, False) if "right" in key else (2, True))


def test_a_server_that_is_too_old(fake_phoenix):
    fake_phoenix.faults.inject(Status(200, body="14.2.0"))

    code, checks = doctor(fake_phoenix.url)

    assert (code, checks["Phoenix"]["fix"]) == (2, "Upgrade it to 15 or later.")


def test_a_server_that_is_down(fake_phoenix):
    fake_phoenix.stop()

    code, checks = doctor(fake_phoenix.url)

    assert code == 2
    assert "Cannot reach Phoenix" in checks["Phoenix"]["finding"]
    assert "PHOENIX_COLLECTOR_ENDPOINT" in checks["Phoenix"]["fix"]


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("cli", {"harbor", "httpx", "pydantic", "scipy"}),
        ("plugin", {"google.protobuf", "scipy", "numpy", "pydantic_settings", "redact_secret"}),
    ],
)
def test_entry_points_import_nothing_heavy(module, heavy):
    code = f"import sys, phoenix_harbor.{module}; print(*sys.modules)"

    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )

    assert heavy.isdisjoint(loaded.stdout.split())
