#!/bin/sh
# Creates .venv with the pinned development versions. Needs only a Python 3.12+ or uv.
set -eu
cd "$(dirname "$0")/.."

find_python() {
    for candidate in python3.12 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.12*/bin/python \
        python3.13 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.13*/bin/python python3; do
        "$candidate" -c 'import sys; assert sys.version_info >= (3, 12); print(sys.executable)' \
            2>/dev/null && return
    done
    # uv downloads an interpreter where none is installed.
    echo 3.12
}

if command -v uv >/dev/null && uv --version >/dev/null 2>&1; then
    uv=uv
else
    python3 -m venv .envs/uv
    .envs/uv/bin/pip install --quiet --constraint constraints.txt uv
    uv=.envs/uv/bin/uv
fi

"$uv" venv --quiet --allow-existing --python "$(find_python)" .venv
"$uv" pip install --quiet --python .venv --constraint constraints.txt --group dev --editable '.[fakes]'
