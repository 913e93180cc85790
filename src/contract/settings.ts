// The rows of the settings table that belong to no single harness.
import {
  ACCESS_LEVELS,
  GIVEN_DIRECTORIES,
  listSetting,
  type Policy,
  type Setting,
  setting,
  switchSetting,
} from "./setting.ts";
import * as kind from "./setting-kinds.ts";

const MIB = 1024 * 1024;

/** Several harnesses have a row with this key, each with its own modes. */
export const PERMISSION_MODE_KEY = "permission_mode";

/** Both say what the agent may do, so only one of them counts. */
export const ACCESS_KEYS = ["access", PERMISSION_MODE_KEY];

/** The one key of a config file that is no setting: the command of a `--config` file. */
export const ARGV_KEY = "argv";

/** For a switch that protects: a project file may turn it on, but not off. */
const SAFEGUARD: Policy = {
  project: (isOn) => (isOn ? "allow" : "refuse"),
  late: "refuse",
  matrix: "file",
};

/** Rows that apply to every harness, in the order of help. */
export const general = {
  harness: setting({
    key: "harness",
    common: true,
    kind: kind.text("ID"),
    fallback: "openprose",
    explained: "always",
    // The older SDK CLI's users write `prose run x.prose.md --harness claude-sdk`.
    policy: { project: "allow", late: "take", matrix: "file" },
    help: "The harness to run",
  }),
  transport: setting({
    key: "transport",
    kind: kind.text("NAME"),
    fallback: "auto",
    explained: "always",
    policy: { project: "allow", late: "forward", matrix: "file" },
    help: "auto, or the name of the harness's one transport",
  }),
  model: setting({
    key: "model",
    common: true,
    kind: kind.word("MODEL"),
    once: true,
    explained: "always",
    policy: { project: "allow", saved: "family", late: "forward", matrix: "file" },
    help: "The model; on some harnesses, provider/model",
  }),
  access: setting({
    key: "access",
    common: true,
    kind: kind.choice(...ACCESS_LEVELS),
    grants: (level) => ACCESS_LEVELS.find((one) => one === level),
    policy: {
      project: (level) => (level === "full" ? "refuse" : "allow"),
      // Whoever saves `full` for one harness has not chosen it for another.
      saved: (level) => (level === "full" ? "family" : "if-fits"),
      late: "refuse",
      matrix: "file",
    },
    help: "What the agent may do: read, also edit and run commands in a sandbox, or anything",
  }),
  timeout: setting({
    key: "timeout",
    common: true,
    kind: kind.duration,
    fallback: "10m",
    explained: "always",
    policy: { project: "allow", late: "forward", matrix: "file" },
    help: "Deadline for the whole run",
  }),
  output: setting({
    key: "output",
    common: true,
    kind: kind.choice("human", "json", "jsonl"),
    fallback: "human",
    everyCommand: true,
    explained: "always",
    policy: { project: "allow", late: "forward", matrix: "unused" },
    help: "Text, one result object, or live events",
  }),
  color: switchSetting({
    key: "color",
    flag: "no-color",
    everyCommand: true,
    explained: "always",
    policy: { project: "allow", late: "forward", matrix: "unused" },
    help: "No colour on stderr, which otherwise has it on a terminal",
  }),
  verbose: switchSetting({
    key: "verbose",
    everyCommand: true,
    explained: "always",
    policy: { project: "allow", late: "forward", matrix: "unused" },
    help: "Show tool activity and diagnostics on stderr, terminal or not",
  }),
  authProfile: setting({
    key: "auth_profile",
    kind: kind.text("PROFILE"),
    once: true,
    explained: "always",
    policy: { project: "announce", saved: "family", late: "forward", matrix: "file" },
    help: "The one credential route of the run",
  }),
  providerUrl: setting({
    key: "provider_url",
    kind: kind.httpUrl,
    policy: { project: "refuse", saved: "family-only", late: "forward", matrix: "machine" },
    help: "A gateway or local model server, for key profiles",
  }),
  passEnv: listSetting({
    key: "pass_env",
    kind: kind.matching(
      "NAME",
      "the name of a variable, or its start and a final *, without a value",
      /^[A-Za-z_]\w*\*?$/,
    ),
    policy: { project: "refuse", late: "forward", matrix: "file" },
    help: "Pass one more variable to the harness, or a family such as 'GITHUB_*'",
  }),
  kernel: setting({
    key: "kernel",
    common: true,
    once: true,
    kind: kind.text("PATH"),
    policy: {
      project: "announce-inside",
      saved: "if-fits",
      late: "forward",
      path: "any",
      matrix: "machine",
    },
    help: "A local kernel: a directory with its library, a SKILL.md in one, or a lone Markdown file",
  }),
  kernelSha256: setting({
    key: "kernel_sha256",
    kind: kind.matching("HEX", "64 hexadecimal digits", /^[0-9a-fA-F]{64}$/),
    policy: { project: "allow", late: "refuse", matrix: "machine" },
    help: "The digest that the kernel or its library must have; a pinned run works offline once cached",
  }),
  instructions: listSetting({
    key: "instructions",
    kind: kind.text("FILE"),
    policy: { project: "announce-inside", late: "forward", path: "file", matrix: "file" },
    help: "Add this text after the kernel, such as AGENTS.md",
  }),
  skills: listSetting({
    key: "skills",
    flag: "skill",
    kind: kind.text("DIR"),
    policy: GIVEN_DIRECTORIES,
    help: "Offer the skill in this directory, which has a SKILL.md",
  }),
  outputContract: setting({
    key: "output_contract",
    kind: kind.choice("native", "image-envelope"),
    policy: { project: "allow", late: "forward", matrix: "file" },
    help: "Whether the answer must end in the image's terminal envelope",
  }),
  idleTimeout: setting({
    key: "idle_timeout",
    kind: kind.duration,
    policy: { project: "allow", late: "forward", matrix: "file" },
    help: "Longest silence while no tool or task is open (5m where the harness streams partial output)",
  }),
  strict: switchSetting({
    key: "strict",
    common: true,
    policy: SAFEGUARD,
    help: "Let no gate excuse a doubt, and stop at the first denial",
  }),
  onDenial: setting({
    key: "on_denial",
    kind: kind.choice("warn", "fail"),
    policy: {
      project: (choice) => (choice === "warn" ? "announce" : "allow"),
      late: "refuse",
      matrix: "file",
    },
    help: "Accept denied tool calls, or stop at the first; otherwise one fails the run at its end",
  }),
  expect: listSetting({
    key: "expect",
    common: true,
    kind: kind.glob("GLOB[::TEXT]", "optionally followed by ::TEXT", /^(?!::)/),
    policy: { project: "allow-inside", late: "refuse", path: "file", matrix: "file" },
    help: "A matching file must be created or changed by the run, and contain TEXT",
  }),
  reject: listSetting({
    key: "reject",
    kind: kind.glob("GLOB::TEXT", "followed by ::TEXT", /^(?!::).+::./s),
    policy: { project: "allow-inside", late: "refuse", path: "file", matrix: "file" },
    help: "No matching file that the run created or changed may contain TEXT",
  }),
  verify: listSetting({
    key: "verify",
    common: true,
    kind: kind.text("COMMAND"),
    policy: { project: "refuse", late: "refuse", matrix: "file" },
    help: "After the agent ends, this shell command must exit 0 in the workspace",
  }),
  answerSchema: setting({
    key: "answer_schema",
    once: true,
    kind: kind.text("FILE"),
    policy: { project: "allow-inside", late: "refuse", path: "file", matrix: "file" },
    help: "The answer must be JSON that fits this JSON Schema; the result has it in output.json",
  }),
  retries: setting({
    key: "retries",
    fallback: 0,
    kind: kind.integer(0, 100),
    policy: { project: "announce", late: "refuse", matrix: "file" },
    help: "After a rate limit or an outage, wait and continue the conversation, up to N times",
  }),
  fallback: listSetting({
    key: "fallback",
    kind: kind.word("[HARNESS:]MODEL"),
    policy: { project: "refuse", late: "refuse", matrix: "refuse" },
    help: "If the run fails, put the workspace back and try this model",
  }),
  maxToolCalls: setting({
    key: "max_tool_calls",
    kind: kind.count,
    policy: { project: "allow", late: "refuse", matrix: "file" },
    help: "Stop the run once past this many tool calls",
  }),
  maxCost: setting({
    key: "max_cost",
    common: true,
    kind: kind.dollars,
    policy: { project: "allow", late: "refuse", matrix: "file" },
    help: "Stop the run once past this cost",
  }),
  maxTokens: setting({
    key: "max_tokens",
    kind: kind.count,
    policy: { project: "allow", late: "refuse", matrix: "file" },
    help: "Stop the run once past this many tokens, cached ones included",
  }),
  meter: switchSetting({
    key: "meter",
    flag: "no-meter",
    opposite: "meter",
    fallback: true,
    policy: SAFEGUARD,
    help: "Give the harness the key itself, and count by its word. --meter undoes it",
  }),
  prices: listSetting({
    key: "prices",
    flag: "price",
    kind: kind.price,
    policy: { project: "refuse", late: "forward", matrix: "file" },
    help: "A model's price for the meter, in dollars per million tokens",
  }),
  sandbox: switchSetting({
    key: "sandbox",
    policy: SAFEGUARD,
    help: "Put any permission mode in the sandbox of --access workspace (Linux)",
  }),
  allowHosts: listSetting({
    key: "allow_hosts",
    flag: "allow-host",
    kind: kind.host,
    policy: { project: "refuse", late: "refuse", matrix: "file" },
    help: "Let the sandbox reach this host, such as example.com, '*.example.com' or localhost:5432",
  }),
  allowRead: listSetting({
    key: "allow_read",
    kind: kind.text("DIR"),
    policy: { project: "refuse", late: "refuse", path: "any", matrix: "file" },
    help: "Let the agent read this directory or file",
  }),
  allowWrite: listSetting({
    key: "allow_write",
    grants: (paths) => (String(paths) ? "workspace" : undefined),
    kind: kind.text("DIR"),
    policy: { project: "announce-inside", late: "refuse", path: "dir", matrix: "file" },
    help: "Let the agent write in this directory too",
  }),
  nativeOutputBytes: setting({
    key: "native_output_bytes",
    kind: kind.integer(MIB, 256 * MIB),
    once: true,
    policy: { project: "allow", late: "refuse", matrix: "file" },
    help: "Cap the harness's stdout, and the native log (64 MiB otherwise)",
  }),
  nativeLog: setting({
    key: "native_log",
    kind: kind.text("PATH"),
    policy: { project: "refuse", late: "forward", path: "file", matrix: "file" },
    help: "Keep the harness's records, redacted, in this new file",
  }),
  logDir: setting({
    key: "log_dir",
    kind: kind.text("DIR"),
    policy: { project: "refuse", late: "forward", path: "dir", matrix: "refuse" },
    help: "Also keep the run's events in a new dated file here",
  }),
  record: switchSetting({
    key: "record",
    flag: "no-record",
    fallback: true,
    policy: { ...SAFEGUARD, matrix: "unused" },
    help: "Keep no record and no checkpoint, so that the run cannot be undone",
  }),
  atomic: switchSetting({
    key: "atomic",
    common: true,
    policy: { ...SAFEGUARD, matrix: "refuse" },
    help: "Unless the run exits 0, put the workspace back",
  }),
  patch: setting({
    key: "patch",
    once: true,
    kind: kind.text("FILE"),
    policy: { project: "refuse", late: "refuse", path: "file", matrix: "refuse" },
    help: "After exit 0, write the run's changes here, for git apply",
  }),
  branch: setting({
    key: "branch",
    once: true,
    kind: kind.word("NAME"),
    policy: { project: "refuse", late: "refuse", matrix: "refuse" },
    help: "After exit 0, commit the run's changes on this new branch, which is not checked out",
  }),
  cwd: setting({
    key: "cwd",
    kind: kind.text("DIR"),
    flagOnly: true,
    explained: "never",
    policy: { project: "refuse", late: "forward", path: "dir", matrix: "refuse" },
    help: "The workspace, instead of the current directory",
  }),
  stdin: switchSetting({
    key: "stdin",
    flagOnly: true,
    policy: { project: "refuse", late: "forward", matrix: "refuse" },
    help: "Read piped text (up to 1 MiB) into the task",
  }),
  config: setting({
    key: "config",
    kind: kind.text("FILE"),
    once: true,
    flagOnly: true,
    policy: { project: "refuse", late: "refuse", path: "file", matrix: "refuse" },
    help: "Read this file in place of .prose/cli.toml, and trust it as your own. Its argv is the command, unless you type one",
  }),
  noProjectConfig: switchSetting({
    key: "no_project_config",
    flagOnly: true,
    policy: { project: "refuse", late: "refuse", matrix: "refuse" },
    help: "Ignore .prose/cli.toml",
  }),
  dryRun: switchSetting({
    key: "dry_run",
    common: true,
    flagOnly: true,
    explained: "never",
    policy: { project: "refuse", late: "refuse-after-run", matrix: "refuse" },
    help: "Make every check and report the plan, but start no model",
  }),
} satisfies Record<string, Setting>;

/** Rows that several harnesses list as their own. The other harnesses refuse them. */
export const shared = {
  nativeMaxTurns: setting({
    key: "native_max_turns",
    kind: kind.count,
    once: true,
    policy: { project: "allow", late: "refuse", matrix: "file" },
    help: "The harness's own cap on model turns",
  }),
  maxFixes: setting({
    key: "max_fixes",
    fallback: 0,
    kind: kind.integer(0, 100),
    policy: { project: "announce", late: "refuse", matrix: "file" },
    help: "When a gate, such as --verify, is not met, tell the agent why, up to N times",
  }),
  sessionDir: setting({
    key: "session_dir",
    kind: kind.text("DIR"),
    policy: { project: "refuse", late: "forward", path: "dir", matrix: "refuse" },
    help: "Keep the conversation here; if DIR holds one, continue it",
  }),
  mcpConfig: setting({
    key: "mcp_config",
    once: true,
    kind: kind.text("FILE"),
    policy: { project: "refuse", late: "forward", path: "file", matrix: "file" },
    help: "Start the servers of this .mcp.json, and allow their tools",
  }),
  web: switchSetting({
    key: "web",
    policy: { project: "refuse", late: "forward", matrix: "file" },
    help: "Allow the harness's own web search and fetch",
  }),
} satisfies Record<string, Setting>;

export type OutputMode = typeof general.output.fallback;
