#!/bin/bash
# Signs executables with a Developer ID. Usage: codesign.sh FILE...
# MACOS_CERTIFICATE is a .p12 file in base64, and MACOS_CERTIFICATE_PASSWORD opens it.
set -euo pipefail

work=$(mktemp -d)
keychain=$work/signing.keychain-db
password=$(uuidgen)
trap 'security delete-keychain "$keychain"; rm -rf "$work"' EXIT

base64 --decode <<<"$MACOS_CERTIFICATE" >"$work/certificate.p12"
security create-keychain -p "$password" "$keychain"
security unlock-keychain -p "$password" "$keychain"
security import "$work/certificate.p12" -k "$keychain" -P "$MACOS_CERTIFICATE_PASSWORD" \
  -T /usr/bin/codesign
security set-key-partition-list -S apple-tool:,apple: -k "$password" "$keychain" >/dev/null
security list-keychains -d user -s "$keychain" login.keychain-db

for file in "$@"; do
  codesign --force --timestamp --options runtime --sign "Developer ID Application" \
    --keychain "$keychain" --identifier "org.openprose.$(basename "$file")" \
    --entitlements "$(dirname "$0")/entitlements.plist" "$file"
  codesign --verify --strict "$file"
done
