"""The wheel as users get it."""

from pathlib import Path

from devtools.environments import HARBOR, ROOT, install, uv


def build(folder: Path) -> Path:
    # By way of the source distribution, so that a file missing from either one shows.
    uv("build", "--out-dir", folder)
    (wheel,) = folder.glob("*.whl")
    return wheel


def install_beside_harbor(wheel: Path, harbor: str, folder: Path) -> Path:
    """Make an environment with the wheel, its fakes and `HARBOR[harbor]`; return its `bin`."""
    pins = folder.with_suffix(".txt")
    lines = (ROOT / "constraints.txt").read_text().splitlines(keepends=True)
    pins.write_text("".join(line for line in lines if not line.startswith("harbor==")))
    return install(folder, f"{wheel}[fakes]", HARBOR[harbor], f"--constraints={pins}")
