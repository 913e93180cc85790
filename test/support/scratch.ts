// A scratch home, workspace, TMPDIR and PATH, and an environment built from nothing.
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { harnesses } from "../../src/harness/list.ts";
import { cacheDirectory } from "../../src/platform/environment.ts";
import { listEntries } from "../../src/platform/paths.ts";
import { PROSE } from "./binaries/prose.ts";

/** With the characters that argv, TOML and JSON are most likely to mangle. */
export const KERNEL = '# Test kernel\n\n"quoted" \\back\\slash\t$HOME `tick` é 漢 🙂 \u007f\n';

const HARNESS_NAMES = harnesses.map(({ executable }) => executable);

/** The system's tools, unless a harness of the machine's own is among them. */
const SYSTEM_PATH = ["/usr/bin", "/bin"].filter(
  (directory) => !HARNESS_NAMES.some((name) => existsSync(join(directory, name))),
);

/** These take seconds to tell their version. */
const SLOW_TO_ASK = ["omp", "opencode", "gemini"];

/** By file name, the versions that earlier runs of this test file have cached. */
const knownVersions = new Map<string, string>();

export interface RunOptions {
  env?: Record<string, string | undefined>;
  stdin?: string | Blob;
  /** Default: dist/prose. */
  binary?: string;
  /** Words before the binary, such as a program that changes user. */
  prefix?: string[];
  /** Start it in a process group of its own. */
  detached?: boolean;
}

export class Finished {
  constructor(
    readonly exitCode: number,
    readonly stdout: string,
    readonly stderr: string,
  ) {}

  get json() {
    return JSON.parse(this.stdout);
  }

  get lines() {
    return this.stdout.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
  }
}

export class Scratch {
  // Short, since prose passes over a long TMPDIR.
  readonly root = realpathSync(mkdtempSync("/tmp/pt-"));
  readonly home = join(this.root, "home");
  readonly workspace = join(this.root, "work");
  readonly tmp = join(this.root, "t");
  readonly bin = join(this.root, "bin");
  readonly kernel = join(this.root, "kernel.md");
  /** What every run gets. Tests may add to it. */
  readonly env: Record<string, string> = {
    HOME: this.home,
    TMPDIR: this.tmp,
    PATH: [this.bin, ...SYSTEM_PATH].join(":"),
  };

  readonly #versions = join(cacheDirectory(this.env), "harness-versions");

  /** `programs` are linked onto PATH by name. */
  constructor(private readonly programs: Record<string, string> = {}) {
    for (const directory of [this.home, this.workspace, this.tmp, this.bin]) mkdirSync(directory);
    writeFileSync(this.kernel, KERNEL);
    const runtimes = { node: Bun.which("node"), bun: process.execPath };
    for (const [name, path] of Object.entries({ ...runtimes, ...programs })) {
      if (path) symlinkSync(path, join(this.bin, name));
    }
    for (const [name, entry] of knownVersions)
      if (this.#isOfSlowProgram(name)) this.write(join(this.#versions, name), entry);
  }

  #isOfSlowProgram(entryName: string) {
    return SLOW_TO_ASK.some((name) => name in this.programs && entryName.startsWith(name));
  }

  /** For a test of what a harness does when it is asked for its version. */
  forgetVersions() {
    for (const name of [".cache", "Library"])
      rmSync(join(this.home, name), { recursive: true, force: true });
  }

  /** Paths are relative to the workspace. */
  write(path: string, content: string | Uint8Array, mode?: number) {
    const file = resolve(this.workspace, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content, { mode });
    return file;
  }

  read(path: string) {
    return readFileSync(resolve(this.workspace, path), "utf8");
  }

  exists(path: string) {
    return existsSync(resolve(this.workspace, path));
  }

  /** Puts a shell script on PATH. */
  script(name: string, body: string) {
    return this.write(join(this.bin, name), `#!/bin/sh\n${body}\n`, 0o755);
  }

  /** Starts prose and leaves its output unread. */
  spawn(args: readonly string[], options: RunOptions = {}) {
    const { env, stdin, binary = PROSE, prefix = [], detached } = options;
    return Bun.spawn([...prefix, binary, ...args], {
      cwd: this.workspace,
      env: { ...this.env, ...env },
      detached,
      stdio: [typeof stdin === "string" ? Buffer.from(stdin) : (stdin ?? "ignore"), "pipe", "pipe"],
    });
  }

  start(args: readonly string[], options?: RunOptions) {
    const child = this.spawn(args, options);
    return { child, finished: finish(child) };
  }

  prose(args: readonly string[], options?: RunOptions) {
    return this.start(args, options).finished;
  }

  /** The live processes that work in this scratch machine. Empty where there is no /proc. */
  processes() {
    return (existsSync("/proc/self") ? readdirSync("/proc") : []).map(Number).filter((pid) => {
      try {
        return readlinkSync(`/proc/${pid}/cwd`).startsWith(`${this.root}/`);
      } catch {
        return false;
      }
    });
  }

  /** What is in HOME, but for the records of runs and the directories above them. */
  listHome() {
    const history = ".local/state/openprose/cli/history/";
    const paths = readdirSync(this.home, { recursive: true, encoding: "utf8" });
    return paths.filter((path) => !path.startsWith(history) && !history.startsWith(`${path}/`));
  }

  listHistoriesInHome() {
    return this.listHome().filter((path) => path.endsWith(".jsonl"));
  }

  leftovers() {
    return { processes: this.processes(), files: readdirSync(this.tmp) };
  }

  [Symbol.dispose]() {
    for (const { name } of listEntries(this.#versions))
      if (this.#isOfSlowProgram(name))
        knownVersions.set(name, this.read(join(this.#versions, name)));
    rmSync(this.root, { recursive: true, force: true });
  }
}

export const NOTHING_LEFT = { processes: [], files: [] };

export async function finish(child: Bun.Subprocess<Bun.Spawn.Writable, "pipe", "pipe">) {
  const all = [child.exited, child.stdout.text(), child.stderr.text()] as const;
  return new Finished(...(await Promise.all(all)));
}

const WAIT_LIMIT_MS = 90_000;

/** Waits until `condition` holds, and fails if it never does. */
export async function until<Value>(condition: () => Value, limitMs = WAIT_LIMIT_MS) {
  const deadline = Date.now() + limitMs;
  while (Date.now() < deadline) {
    const value = await condition();
    if (value) return value;
    await Bun.sleep(10);
  }
  throw new Error(`Still false after ${limitMs} ms: ${condition}`);
}
