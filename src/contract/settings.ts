// The rows of the settings table that belong to no single harness.
import { listSetting, type Setting, setting, switchSetting } from "./setting.ts";
import * as kind from "./setting-kinds.ts";

const MIB = 1024 * 1024;

/** Rows that apply to every harness, in the order of help. */
export const general = {
  harness: setting({
    key: "harness",
    kind: kind.text("ID"),
    fallback: "openprose",
    explained: "always",
    // The older SDK CLI's users write `prose run x.prose.md --harness claude-sdk`.
    policy: { project: "allow", saved: "no", late: "take", path: "no", matrix: "file" },
    help: "The harness to run",
  }),
  transport: setting({
    key: "transport",
    kind: kind.text("NAME"),
    fallback: "auto",
    explained: "always",
    policy: { project: "allow", saved: "no", late: "forward", path: "no", matrix: "file" },
    help: "auto, or the name of the harness's one transport",
  }),
  model: setting({
    key: "model",
    kind: kind.word("MODEL"),
    once: true,
    explained: "always",
    policy: { project: "allow", saved: "family", late: "forward", path: "no", matrix: "file" },
    help: "The model; Prime and OMP need provider/model",
  }),
  timeout: setting({
    key: "timeout",
    kind: kind.duration,
    fallback: "10m",
    explained: "always",
    policy: { project: "allow", saved: "no", late: "forward", path: "no", matrix: "file" },
    help: "Deadline for the whole run",
  }),
  output: setting({
    key: "output",
    kind: kind.choice("human", "json", "jsonl"),
    fallback: "human",
    everyCommand: true,
    explained: "always",
    policy: { project: "allow", saved: "no", late: "forward", path: "no", matrix: "unused" },
    help: "Text, one result object, or live events",
  }),
  color: switchSetting({
    key: "color",
    flag: "no-color",
    kind: kind.boolean,
    everyCommand: true,
    explained: "always",
    policy: { project: "allow", saved: "no", late: "forward", path: "no", matrix: "unused" },
    help: "No colour on stderr, which otherwise has it on a terminal",
  }),
  verbose: switchSetting({
    key: "verbose",
    kind: kind.boolean,
    everyCommand: true,
    explained: "always",
    policy: { project: "allow", saved: "no", late: "forward", path: "no", matrix: "unused" },
    help: "Show tool activity and diagnostics on stderr, terminal or not",
  }),
  authProfile: setting({
    key: "auth_profile",
    kind: kind.text("PROFILE"),
    once: true,
    explained: "always",
    policy: { project: "announce", saved: "family", late: "forward", path: "no", matrix: "file" },
    help: "The one credential route of the run",
  }),
  providerUrl: setting({
    key: "provider_url",
    kind: kind.httpUrl,
    policy: { project: "refuse", saved: "no", late: "forward", path: "no", matrix: "machine" },
    help: "A gateway or local model server, for key profiles",
  }),
  passEnv: listSetting({
    key: "pass_env",
    kind: kind.matching(
      "NAME",
      "the name of a variable, or its start and a final *, without a value",
      /^[A-Za-z_]\w*\*?$/,
    ),
    policy: { project: "refuse", saved: "no", late: "forward", path: "no", matrix: "file" },
    help: "Pass one more variable to the harness, or a family such as 'GITHUB_*'",
  }),
  kernel: setting({
    key: "kernel",
    kind: kind.text("PATH"),
    policy: { project: "announce", saved: "no", late: "forward", path: "any", matrix: "machine" },
    help: "A local kernel: a directory with its library, a SKILL.md in one, or a lone Markdown file",
  }),
  kernelSha256: setting({
    key: "kernel_sha256",
    kind: kind.matching("HEX", "64 hexadecimal digits", /^[0-9a-f]{64}$/i),
    policy: { project: "allow", saved: "no", late: "forward", path: "no", matrix: "machine" },
    help: "The digest that the kernel or its library must have; a pinned run works offline once cached",
  }),
  outputContract: setting({
    key: "output_contract",
    kind: kind.choice("native", "image-envelope"),
    policy: { project: "allow", saved: "no", late: "forward", path: "no", matrix: "file" },
    help: "Whether the answer must end in the image's terminal envelope",
  }),
  idleTimeout: setting({
    key: "idle_timeout",
    kind: kind.duration,
    policy: { project: "allow", saved: "no", late: "forward", path: "no", matrix: "file" },
    help: "Longest silence while no tool or task is open (5m where the harness streams partial output)",
  }),
  strict: switchSetting({
    key: "strict",
    kind: kind.boolean,
    policy: {
      project: (isOn) => (isOn ? "allow" : "refuse"),
      saved: "no",
      late: "forward-anywhere",
      path: "no",
      matrix: "file",
    },
    help: "Fail on a warning that casts doubt on the job, and on a denial",
  }),
  onDenial: setting({
    key: "on_denial",
    kind: kind.choice("warn", "fail"),
    fallback: "warn",
    policy: { project: "allow", saved: "no", late: "forward", path: "no", matrix: "file" },
    help: "What a denied tool call does to the run",
  }),
  expect: listSetting({
    key: "expect",
    kind: kind.matching("GLOB[::TEXT]", "a glob, optionally followed by ::TEXT", /^(?!::)/),
    policy: { project: "allow", saved: "no", late: "forward", path: "file", matrix: "file" },
    help: "A matching file must be created or changed by the run, and contain TEXT",
  }),
  maxToolCalls: setting({
    key: "max_tool_calls",
    kind: kind.count,
    policy: { project: "allow", saved: "no", late: "refuse", path: "no", matrix: "file" },
    help: "Stop the run once past this many tool calls",
  }),
  nativeOutputBytes: setting({
    key: "native_output_bytes",
    kind: kind.integer(MIB, 256 * MIB),
    once: true,
    policy: { project: "allow", saved: "no", late: "forward", path: "no", matrix: "file" },
    help: "Cap the harness's stdout, and the native log (64 MiB otherwise)",
  }),
  nativeLog: setting({
    key: "native_log",
    kind: kind.text("PATH"),
    policy: { project: "refuse", saved: "no", late: "forward", path: "file", matrix: "file" },
    help: "Keep the harness's records, redacted, in this new file (an absolute path)",
  }),
  cwd: setting({
    key: "cwd",
    kind: kind.text("DIR"),
    flagOnly: true,
    explained: "never",
    policy: { project: "refuse", saved: "no", late: "forward", path: "dir", matrix: "refuse" },
    help: "The workspace, instead of the current directory",
  }),
  stdin: switchSetting({
    key: "stdin",
    kind: kind.boolean,
    flagOnly: true,
    policy: { project: "refuse", saved: "no", late: "forward", path: "no", matrix: "refuse" },
    help: "Read piped text (up to 1 MiB) into the task",
  }),
  noProjectConfig: switchSetting({
    key: "no_project_config",
    kind: kind.boolean,
    flagOnly: true,
    policy: { project: "refuse", saved: "no", late: "forward", path: "no", matrix: "refuse" },
    help: "Ignore .prose/cli.toml",
  }),
  dryRun: switchSetting({
    key: "dry_run",
    kind: kind.boolean,
    flagOnly: true,
    explained: "never",
    policy: { project: "refuse", saved: "no", late: "refuse", path: "no", matrix: "refuse" },
    help: "Make every check and report the plan, but start no model",
  }),
} satisfies Record<string, Setting>;

/** Rows that several harnesses list as their own. The other harnesses refuse them. */
export const shared = {
  maxCost: setting({
    key: "max_cost",
    kind: kind.dollars,
    policy: { project: "allow", saved: "no", late: "refuse", path: "no", matrix: "file" },
    help: "Stop the run once past this cost",
  }),
  maxTokens: setting({
    key: "max_tokens",
    kind: kind.count,
    policy: { project: "allow", saved: "no", late: "refuse", path: "no", matrix: "file" },
    help: "Stop the run once past this many tokens, cached ones included",
  }),
  nativeMaxTurns: setting({
    key: "native_max_turns",
    kind: kind.count,
    once: true,
    policy: { project: "allow", saved: "no", late: "forward", path: "no", matrix: "file" },
    help: "The harness's own cap on model turns",
  }),
} satisfies Record<string, Setting>;

export type OutputMode = typeof general.output.fallback;
