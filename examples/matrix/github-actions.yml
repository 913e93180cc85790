# Four shards, then one report. Copy this to .github/workflows/, and set:
#   the variable PROSE_RELEASE_URL   where a prose release's files are
#   the secrets ANTHROPIC_API_KEY and OPENAI_API_KEY
name: matrix
on: workflow_dispatch

permissions:
  contents: read

env:
  PROSE_RELEASE_URL: ${{ vars.PROSE_RELEASE_URL }}

defaults:
  run:
    shell: bash

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install prose and the harnesses
        run: |
          curl -fsSL "$PROSE_RELEASE_URL/install.sh" | sh -s -- --dir "$RUNNER_TEMP/bin"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
          npm install -g @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4
      # The sandbox needs bubblewrap and, on Ubuntu 24.04, user namespaces.
      - name: Prepare the sandbox
        run: |
          sudo apt-get update -qq && sudo apt-get install -y bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run this shard
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        # The cap is for each shard.
        run: >-
          prose cli matrix run examples/matrix/matrix.toml --shard "$SHARD"
          --out "$RUNNER_TEMP/results" --jobs 2 --retries 2 --max-tokens 2000000
      # The report needs only these two files. Workspaces are not redacted, so they stay here.
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          overwrite: true
          path: |
            ${{ runner.temp }}/results/outcomes.jsonl
            ${{ runner.temp }}/results/prose-matrix.json

  report:
    needs: shard
    if: always()
    runs-on: ubuntu-latest
    steps:
      - name: Install prose
        run: |
          curl -fsSL "$PROSE_RELEASE_URL/install.sh" | sh -s -- --dir "$RUNNER_TEMP/bin"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - name: Merge the shards
        run: prose cli matrix report shards/* --out report
      - name: Show the summary
        if: always()
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: report
          overwrite: true
          path: report
