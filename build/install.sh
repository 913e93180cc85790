#!/bin/sh
# Installs prose and prose-agents-sdk from a release. Nothing runs before the last line, so a
# download of this script that breaks off does nothing.
set -eu

# `bun run release --download-url URL` fills this in.
RELEASE_URL=

usage() {
  cat <<'EOF'
Usage: install.sh [--from URL|DIR] [--dir DIR] [--public-key FILE|KEY]

  --from URL|DIR         where the release's files are; default: the release this script came with
  --dir DIR              where to install; default: ~/.local/bin
  --public-key FILE|KEY  require a signature by this key; needs minisign
EOF
}

fail() {
  printf 'install.sh: %s\n' "$*" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null 2>&1
}

read_options() {
  from=$RELEASE_URL directory=${HOME:+$HOME/.local/bin} public_key=
  while [ $# -gt 0 ]; do
    case $1 in
      -h | --help) usage && exit 0 ;;
      --from=* | --dir=* | --public-key=*) option=${1%%=*} value=${1#*=} ;;
      --from | --dir | --public-key) option=$1 value=${2-} && [ $# -gt 1 ] && shift ;;
      *) fail "Unknown option $1. See --help." ;;
    esac
    shift
    [ -n "$value" ] || fail "$option needs a value."
    case $option in
      --from) from=$value ;;
      --dir) directory=$value ;;
      --public-key) public_key=$value ;;
    esac
  done
  [ -n "$from" ] || fail "Name the release with --from URL, or --from DIR."
  [ -n "$directory" ] || fail "HOME is not set. Name a directory with --dir."
  from=${from%/}
}

detect_platform() {
  case $(uname -m) in
    x86_64 | amd64) processor=x64 ;;
    aarch64 | arm64) processor=arm64 ;;
    *) fail "There is no prose for $(uname -m) processors." ;;
  esac
  case $(uname -s) in
    Darwin)
      # A shell under Rosetta reports x86_64.
      [ "$(sysctl -n sysctl.proc_translated 2>/dev/null)" != 1 ] || processor=arm64
      platform=darwin-$processor
      ;;
    Linux)
      platform=linux-$processor-gnu
      if ldd --version 2>&1 | grep -q musl; then platform=linux-$processor-musl; fi
      ;;
    *) fail "There is no prose for $(uname -s). On Windows, use WSL." ;;
  esac
}

# Checksums that arrive over plain HTTP prove nothing by themselves.
check_transport() {
  case $from in http://*) ;; *) return 0 ;; esac
  [ -z "$public_key" ] || return 0
  printf '%s\n' "$from" | grep -Eq '^http://(127\.0\.0\.1|localhost)(:[0-9]+)?(/|$)' ||
    fail "$from is not HTTPS. Use HTTPS, or add --public-key."
}

download() {
  case $from in
    http://* | https://*)
      if has curl; then
        curl --fail --silent --show-error --location --proto-redir =https -o "$work/$1" "$from/$1"
      elif has wget; then
        wget -q -O "$work/$1" "$from/$1"
      else
        fail "Install curl or wget first."
      fi
      ;;
    *) cp -- "$from/$1" "$work/$1" ;;
  esac || fail "Could not get $from/$1."
}

verify_signature() {
  has minisign || fail "--public-key needs minisign. Install it first."
  download SHA256SUMS.minisig
  key_option=-P
  [ ! -f "$public_key" ] || key_option=-p
  minisign -V -q -m "$work/SHA256SUMS" "$key_option" "$public_key" ||
    fail "SHA256SUMS is not signed by $public_key. Nothing was installed."
}

download_archive() {
  line=$(grep -E "^[0-9a-f]{64}  openprose-prose-cli-bun-[0-9A-Za-z.+-]+-$platform\.tar\.gz\$" \
    "$work/SHA256SUMS") || fail "$from has no archive for $platform."
  archive=${line#*  }
  download "$archive"
  if has sha256sum; then
    digest=$(sha256sum <"$work/$archive")
  else
    digest=$(shasum -a 256 <"$work/$archive")
  fi
  [ "${digest%% *}" = "${line%% *}" ] ||
    fail "$archive does not match SHA256SUMS. Nothing was installed."
}

# Unpacked on the destination's file system, where a rename replaces a file in one step.
install_executables() {
  { mkdir -p -- "$directory" && directory=$(CDPATH='' cd -- "$directory" && pwd) &&
    staging=$(mktemp -d "$directory/.prose-install.XXXXXX"); } ||
    fail "Cannot write to $directory. Name another directory with --dir."
  (cd "$staging" && tar -xzf -) <"$work/$archive" || fail "Could not unpack $archive."
  unpacked=$staging/${archive%.tar.gz}
  version=$("$unpacked/prose" --version) || case $platform in
    *-musl) fail "prose does not start here. On Alpine it needs: apk add libstdc++" ;;
    *) fail "The prose for $platform does not start here. Nothing was installed." ;;
  esac
  for name in prose-agents-sdk prose; do
    [ ! -d "$directory/$name" ] || fail "$directory/$name is a directory. Move it away first."
  done
  mv -f "$unpacked/prose-agents-sdk" "$unpacked/prose" "$directory/"
}

report() {
  printf 'Installed %s in %s\n' "$version" "$directory"
  if [ -n "$public_key" ]; then
    echo "Its signature and checksum were verified."
  else
    echo "Its checksum was verified. To verify its signature too, pass --public-key."
  fi
  case :$PATH: in
    *:"$directory":*) ;;
    *) printf 'Add %s to your PATH.\n' "$directory" ;;
  esac
}

main() {
  read_options "$@"
  detect_platform
  check_transport
  work=$(mktemp -d) staging=
  trap 'rm -rf "$work" ${staging:+"$staging"}' EXIT
  trap 'exit 1' HUP INT TERM
  download SHA256SUMS
  [ -z "$public_key" ] || verify_signature
  download_archive
  install_executables
  report
}

main "$@"
