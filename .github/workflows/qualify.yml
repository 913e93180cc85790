# Rehearses each harness's latest release with the scripted model, so it needs no key.
# A job that fails names a release that users cannot qualify either.
name: Qualify

on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  qualify:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { harness: claude, package: "@anthropic-ai/claude-code" }
          - { harness: codex, package: "@openai/codex" }
          - { harness: gemini, package: "@google/gemini-cli" }
          - { harness: omp, package: "@oh-my-pi/pi-coding-agent" }
          - { harness: opencode, package: opencode-ai }
    name: ${{ matrix.harness }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      HARNESS: ${{ matrix.harness }}
      PACKAGE: ${{ matrix.package }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - name: Prepare the sandboxes
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap socat ripgrep
      - run: npm run build
      - name: Install the latest release
        run: npm install -g --allow-scripts="$PACKAGE" "$PACKAGE@latest"
      - name: Qualify it
        # OMP runs on the checkout's Bun.
        run: PATH=$PATH:$PWD/node_modules/.bin dist/prose cli harness qualify "$HARNESS"
