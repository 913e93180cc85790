#!/bin/sh
# The only part of the action that acts as root. It does nothing that is already done.
# Usage: prepare-machine.sh release|harnesses. Only an installed prose can tell which harnesses a job has.
set -eu

RESTRICTION=kernel.apparmor_restrict_unprivileged_userns

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

# Installs the package $2 unless the program $1 is there. Without apt, its user says what is missing.
require() {
  if command -v "$1" >/dev/null || ! command -v apt-get >/dev/null; then return; fi
  as_root apt-get update -qq
  as_root env -i PATH="$PATH" DEBIAN_FRONTEND=noninteractive \
    http_proxy="${http_proxy-}" https_proxy="${https_proxy-}" \
    apt-get install -y -qq --no-install-recommends "$2"
}

# Ubuntu 24.04 denies bubblewrap the user namespaces that it needs.
allow_user_namespaces() {
  [ "$(sysctl -n "$RESTRICTION" 2>/dev/null)" != 1 ] || as_root sysctl -w "$RESTRICTION=0"
}

case $INPUT_PREPARE_MACHINE in
  true) ;;
  false) exit 0 ;;
  *) echo "::error title=prose::The input prepare-machine must be one of: true, false." && exit 2 ;;
esac

if [ "$1" = release ]; then
  [ -z "$INPUT_RELEASE" ] || require minisign minisign
  exit
fi

[ "$INPUT_SANDBOX" = false ] || require bwrap bubblewrap
# On a cloud or without the meter, Claude's own sandbox keeps the workspace.
case $INPUT_HARNESSES/$INPUT_MAY_BE_UNMETERED in
  *claude*/true) [ "$INPUT_SANDBOX" = false ] || require socat socat ;;
esac
# OpenCode would download it to search, which the sandbox refuses.
case $INPUT_HARNESSES in *opencode*) require rg ripgrep ;; esac
case $INPUT_SANDBOX/$INPUT_HARNESSES in
  # Codex's own sandbox needs them too.
  false/*codex*) allow_user_namespaces ;;
  false/*) ;;
  *) allow_user_namespaces ;;
esac
