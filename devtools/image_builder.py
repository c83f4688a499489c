"""Build images with no registry: systems from Debian, Python packages from PyPI.

Everything is downloaded on the host, so a build needs no network, mirror or certificate.
"""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from filelock import FileLock

from devtools.environments import ROOT, uv
from phoenix_harbor_fakes.containers.engine import ContainerError, engine
from phoenix_harbor_fakes.containers.images import is_present

DOCKERFILES = ROOT / "compose" / "images"
DEBIAN = "trixie"
PYTHON = "3.13"  # That release's.
RECIPE_LABEL = "phoenix-harbor.recipe"


def debian(tag: str, *packages: str) -> str:
    """A minimal Debian with these packages."""

    def build(label: str, folder: Path) -> None:
        if not shutil.which("mmdebstrap"):
            raise ContainerError(
                f"Building {tag} needs mmdebstrap. Run e2e/install-tools.sh, and run again."
            )
        system = folder / "system.tar"
        includes = [f"--include={package}" for package in packages]
        _run("mmdebstrap", "--variant=essential", *includes, DEBIAN, system)
        _run("docker", "import", "--change", f"LABEL {label}", system, tag)

    return _keep_current(tag, [DEBIAN, *packages], build)


def layer(
    tag: str,
    base: str,
    dockerfile: str,
    *,
    requirements: Sequence[str] = (),
    files: Sequence[Path] = (),
    state: str = "",
) -> str:
    """A Dockerfile of compose/images on top of `base`.

    Its context holds `files` and, as `packages`, the installed `requirements`. `state` stands for
    whatever those refer to: the image is built again when it changes.
    """
    recipe = DOCKERFILES / f"{dockerfile}.Dockerfile"
    parent = engine().images.get(base)

    def build(label: str, folder: Path) -> None:
        for file in files:
            shutil.copy(file, folder)
        if requirements:
            machine = {"amd64": "x86_64", "arm64": "aarch64"}[parent.attrs["Architecture"]]
            target = ["--python-version", PYTHON, "--python-platform", f"{machine}-manylinux_2_39"]
            uv("pip", "install", "--target", folder / "packages", *target, *requirements)
        options = ["--force-rm", "--build-arg", f"BASE={base}", "--label", label, "--tag", tag]
        _run("docker", "build", "--network", "none", "--file", recipe, *options, folder)

    texts = [file.read_text() for file in (recipe, *files)]
    return _keep_current(tag, [str(parent.id), *texts, state or repr(requirements)], build)


def _keep_current(tag: str, recipe: Sequence[str], build: Callable[[str, Path], None]) -> str:
    digest = hashlib.sha256(repr(recipe).encode()).hexdigest()
    with FileLock(Path(gettempdir()) / f"{tag}.lock"):
        if not is_present(tag) or engine().images.get(tag).labels.get(RECIPE_LABEL) != digest:
            print(f"Building the image {tag}", file=sys.stderr)
            with TemporaryDirectory() as folder:
                build(f"{RECIPE_LABEL}={digest}", Path(folder))
    return tag


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise ContainerError(f"{command[0]} {command[1]} failed:\n{done.stdout}")
