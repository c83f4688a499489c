"""Virtual environments for the programs that cannot share ours: Phoenix, other Harbors."""

import json
import subprocess
import sys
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
