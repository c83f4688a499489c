"""Virtual environments for the programs that cannot share ours: Phoenix, other Harbors."""

import json
import subprocess
import sys
import venv
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENTS = ROOT / ".envs"

# Phoenix leaves its dependencies open, and later ones break it, so they are pinned by date.
PHOENIX = {
    "15": ("arize-phoenix==15.0.0", "--exclude-newer", "2026-05-10"),
    "newest": ("arize-phoenix==20.26.1", "--exclude-newer", "2026-11-02"),
}
HARBOR = {"oldest": "harbor==0.21.0", "newest": "harbor==0.26.0"}
# A LangGraph project, with the tracing libraries that such a project may bring along.
DEEP_AGENTS = (
    *("deepagents==0.7.32", "langchain-openai", "python-dotenv"),
    *("opentelemetry-sdk", "opentelemetry-exporter-otlp-proto-common"),
    *("openinference-instrumentation-langchain", "openinference-instrumentation-openai"),
    *("--exclude-newer", "2026-11-02"),
)
# What writes the trajectories of Harbor's `nemo-agent` and `fabric`.
NEMO = ("nvidia-nat[eval]==1.9.0", "langchain-core", "nemo-relay==0.11.2")


def uv(*arguments: str | Path) -> None:
    subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True, cwd=ROOT)


def install(folder: Path, *requirements: str) -> Path:
    """Make a new environment and return its `bin` folder."""
    uv("venv", "--clear", "--python", sys.executable, folder)
    uv("pip", "install", "--python", folder, *requirements)
    return folder / "bin"


def environment(name: str, *requirements: str) -> Path:
    """The `bin` folder of a kept environment, built on first use by one process."""
    folder = ENVIRONMENTS / name
    stamp = folder / "requirements.json"
    wanted = json.dumps(requirements)
    with FileLock(ENVIRONMENTS / f"{name}.lock"):
        if not stamp.exists() or stamp.read_text() != wanted:
            install(folder, *requirements)
            stamp.write_text(wanted)
    return folder / "bin"


def phoenix_command(version: str = "15") -> Path:
    return environment(f"phoenix-{version}", *PHOENIX[version]) / "phoenix"


def deep_agents_python(folder: Path) -> Path:
    """A new environment that sees the kept packages, so that the span writer can go into it."""
    [packages] = environment("deep-agents", *DEEP_AGENTS).parent.glob("lib/*/site-packages")
    venv.create(folder, symlinks=True)
    [own] = folder.glob("lib/*/site-packages")
    (own / "deep-agents.pth").write_text(f"{packages}\n")
    return folder / "bin" / "python"
