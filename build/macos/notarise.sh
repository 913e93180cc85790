#!/bin/bash
# Has Apple notarise signed executables, whose bytes do not change. Usage: notarise.sh FILE...
# NOTARY_KEY, NOTARY_KEY_ID and NOTARY_ISSUER are an App Store Connect API key.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

printf '%s\n' "$NOTARY_KEY" >"$work/key.p8"
zip -q "$work/prose.zip" "$@"
xcrun notarytool submit "$work/prose.zip" --wait --output-format json \
  --key "$work/key.p8" --key-id "$NOTARY_KEY_ID" --issuer "$NOTARY_ISSUER" | tee "$work/result.json"
# notarytool exits 0 for a rejection too.
[ "$(plutil -extract status raw "$work/result.json")" = Accepted ]
