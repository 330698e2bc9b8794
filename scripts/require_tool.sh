#!/bin/sh
# Makes sure of a program that the playground needs: `node` or `chromium`.
# One that is there is used. As root on Debian it is installed, and otherwise it is named.
set -eu

fail() {
    echo "make: $1" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

install_packages() {
    [ "$(id -u)" = 0 ] && [ -f /etc/debian_version ] && has apt-get || return 1
    echo "Installing $* with apt-get." >&2
    apt-get update -qq >&2 || return 1
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >&2 </dev/null
}

has_node() {
    hash -r
    has npm && has node && node -e '
        const [major, minor] = process.versions.node.split(".").map(Number);
        process.exit(major > 22 || minor >= { 20: 19, 22: 13 }[major] ? 0 : 1)'
}

has_chromium() {
    has chromium || has chromium-browser || has google-chrome
}

case "$1" in
node)
    has_node && exit
    has node && has npm || install_packages nodejs npm || true
    # Debian 12's is too old. The Makefile has this folder on its PATH.
    has_node || ! has micromamba || micromamba create -qy -p .venv/node -c conda-forge nodejs=22 >&2
    has_node || fail "Node 20.19, 22.13 or later is missing, or npm is; see https://nodejs.org"
    ;;
chromium)
    if [ -n "${CHROMIUM:-}" ]; then
        [ -x "$CHROMIUM" ] || fail "CHROMIUM names '$CHROMIUM', which is not a program"
        exit
    fi
    has_chromium || install_packages chromium fonts-dejavu-core || true
    has_chromium || fail "Chromium is missing; install it, or give its path in CHROMIUM"
    ;;
esac
