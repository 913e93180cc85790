name: prose
description: Run an OpenProse program on an agent harness, and get a result you can trust.

inputs:
  config:
    description: A job's file, for --config. The other inputs outrank its keys, and the action's defaults do not
  program:
    description: The program's file, unless the config has argv
  harness:
    description: claude, codex, omp, opencode, gemini or agents-sdk, unless the config names one
  api-key:
    description: The provider's key, from a secret. Give the key of another harness's fallback with env
  model:
    description: The model; omp and opencode need provider/model
  access:
    description: read, workspace or full. Unless this or the options say otherwise, the agent has workspace
  options:
    description: More options for prose, quoted as in a shell. Nothing is expanded
  arguments:
    description: The program's own arguments, quoted in the same way
  working-directory:
    description: The agent's workspace
    default: .
  strict:
    description: auto adds --strict unless the config has that key, true adds it always, and false never
    default: auto
  ignore-project-config:
    description: false drops --no-project-config
    default: "true"
  sandbox:
    description: auto also confines a permission mode on Linux, true adds --sandbox always, and false drops the default sandbox
    default: auto
  patch:
    description: true adds --patch, with a file outside the workspace
    default: "false"
  prepare-machine:
    description: false installs no system package and changes no sysctl
    default: "true"
  release:
    description: The URL of a release's files. Without it, the action's own checkout is compiled
  public-key:
    description: The minisign key that must have signed that release

outputs:
  answer:
    description: The agent's final answer
    value: ${{ steps.run.outputs.answer }}
  json:
    description: The answer as one line of JSON, if it fits --answer-schema
    value: ${{ steps.run.outputs.json }}
  cost:
    description: The cost in dollars, if it is known
    value: ${{ steps.run.outputs.cost }}
  exit-code:
    description: The exit code of prose
    value: ${{ steps.run.outputs.exit-code || steps.install.outputs.exit-code }}
  result-path:
    description: The file that holds the JSON result
    value: ${{ steps.run.outputs.result-path }}
  log-path:
    description: The run's log, for prose cli report
    value: ${{ steps.run.outputs.log-path }}
  patch-path:
    description: The run's changes for git apply, if a patch was asked for and the run succeeded
    value: ${{ steps.run.outputs.patch-path }}

# No expression may stand in a `run`: its value would become shell code.
runs:
  using: composite
  steps:
    - name: Prepare to check the release
      if: runner.os == 'Linux'
      shell: bash
      env:
        INPUT_PREPARE_MACHINE: ${{ inputs.prepare-machine }}
        INPUT_RELEASE: ${{ inputs.release }}
      run: exec sh "$GITHUB_ACTION_PATH/action/prepare-machine.sh" release

    - name: Install prose and the harnesses
      id: install
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_HARNESS: ${{ inputs.harness }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_IGNORE_PROJECT_CONFIG: ${{ inputs.ignore-project-config }}
        INPUT_RELEASE: ${{ inputs.release }}
        INPUT_PUBLIC_KEY: ${{ inputs.public-key }}
      run: exec node "$GITHUB_ACTION_PATH/action/install.mjs"

    - name: Prepare the machine for the harnesses
      if: runner.os == 'Linux'
      shell: bash
      env:
        INPUT_PREPARE_MACHINE: ${{ inputs.prepare-machine }}
        INPUT_HARNESSES: ${{ steps.install.outputs.harnesses }}
        INPUT_MAY_BE_UNMETERED: ${{ steps.install.outputs.may-be-unmetered }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
      run: exec sh "$GITHUB_ACTION_PATH/action/prepare-machine.sh" harnesses

    # The only step that gets the key. With exec, a cancelled job's signal reaches it.
    - name: Run the program
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PROSE: ${{ steps.install.outputs.prose }}
        INPUT_HARNESS_BIN: ${{ steps.install.outputs.harness-bin }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_PROGRAM: ${{ inputs.program }}
        INPUT_HARNESS: ${{ inputs.harness }}
        INPUT_API_KEY: ${{ inputs.api-key }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_ACCESS: ${{ inputs.access }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_PATCH: ${{ inputs.patch }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_IGNORE_PROJECT_CONFIG: ${{ inputs.ignore-project-config }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
      run: exec node "$GITHUB_ACTION_PATH/action/run.mjs"
