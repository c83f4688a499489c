#!/bin/sh
# Installs what `make e2e` needs besides Docker, on Debian. Does nothing where all is there.
set -eu

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

missing=
for program in mmdebstrap chromium; do
    command -v "$program" >/dev/null || missing="$missing $program"
done
if [ -n "$missing" ]; then
    as_root apt-get -qq update
    # The keyring must be recent enough to know the Debian release that the images use.
    # shellcheck disable=SC2086
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 \
        install --no-install-recommends debian-archive-keyring $missing >/dev/null
fi

# Debian 12 packages only Compose v1, which neither the stack nor Harbor's sandbox can use.
if ! docker compose version >/dev/null 2>&1; then
    if ! command -v micromamba >/dev/null; then
        echo "Install Docker Compose v2 or later, or micromamba to have it fetched." >&2
        exit 1
    fi
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    micromamba create --quiet --yes --prefix "$scratch/compose" --override-channels \
        --channel conda-forge docker-compose=5.5.1
    install -D "$scratch/compose/bin/docker-compose" \
        "${DOCKER_CONFIG:-$HOME/.docker}/cli-plugins/docker-compose"
    docker compose version >/dev/null
fi
