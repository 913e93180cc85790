name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  # Bun makes machine code only for its own platform, so this one is built apart.
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 20
      - run: npm ci
      - name: Build
        run: |
          OPENPROSE_BUILD_VERSION="${GITHUB_REF_NAME#v}" npm run release -- --compile-only --target linux-x64-gnu
          tar -C dist/binaries -cf native.tar linux-x64-gnu
      - uses: actions/upload-artifact@v7
        with:
          name: native
          path: native.tar

  release:
    needs: [test, linux]
    # Bun compiles every platform anywhere, but only macOS has codesign.
    runs-on: macos-latest
    timeout-minutes: 90
    permissions:
      contents: write
      id-token: write
      attestations: write
    env:
      CAN_CODESIGN: ${{ secrets.MACOS_CERTIFICATE != '' }}
      CAN_NOTARISE: ${{ secrets.MACOS_CERTIFICATE != '' && secrets.NOTARY_KEY != '' }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 20
      - run: npm ci && brew install minisign

      - name: Build
        run: OPENPROSE_BUILD_VERSION="${GITHUB_REF_NAME#v}" npm run release -- --compile-only

      - uses: actions/download-artifact@v8
        with:
          name: native
      - name: Put the machine code in place of the bytecode
        run: tar -C dist/binaries -xf native.tar

      - name: Codesign
        if: env.CAN_CODESIGN == 'true'
        env:
          MACOS_CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          MACOS_CERTIFICATE_PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
        run: build/macos/codesign.sh dist/binaries/darwin-*/*

      - name: Notarise
        if: env.CAN_NOTARISE == 'true'
        env:
          NOTARY_KEY: ${{ secrets.NOTARY_KEY }}
          NOTARY_KEY_ID: ${{ secrets.NOTARY_KEY_ID }}
          NOTARY_ISSUER: ${{ secrets.NOTARY_ISSUER }}
        run: build/macos/notarise.sh dist/binaries/darwin-*/*

      - name: Archive, checksum and sign
        env:
          MINISIGN_SECRET_KEY: ${{ secrets.MINISIGN_SECRET_KEY }}
          MINISIGN_PASSWORD: ${{ secrets.MINISIGN_PASSWORD }}
        run: |
          key=$(mktemp)
          trap 'rm -f "$key"' EXIT
          printf '%s\n' "${MINISIGN_SECRET_KEY:?Set this secret; see docs/releasing.md}" >"$key"
          npm run release -- --binaries dist/binaries --sign-key "$key" \
            --download-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME" \
            <<<"$MINISIGN_PASSWORD"

      - name: Verify and install, as a user would
        env:
          MINISIGN_PUBLIC_KEY: ${{ vars.MINISIGN_PUBLIC_KEY }}
        run: |
          key=$RUNNER_TEMP/prose.pub
          printf 'untrusted comment: prose\n%s\n' "${MINISIGN_PUBLIC_KEY:?Set this variable}" >"$key"
          npm run release:verify -- dist/release --public-key "$key"
          sh dist/release/install.sh --from dist/release --public-key "$key" --dir "$RUNNER_TEMP/bin"

      - name: Attest provenance
        uses: actions/attest-build-provenance@v4
        with:
          subject-path: dist/release/*

      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: |
          gh release create "$GITHUB_REF_NAME" dist/release/* \
            --draft --verify-tag --generate-notes --prerelease="$PRERELEASE"
