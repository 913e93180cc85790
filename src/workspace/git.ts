// Runs git's plumbing in a git directory of our own. That has no hook, filter or other command of
// the workspace's config, so git runs nothing that a repository or an agent chose.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { interrupted } from "../contract/errors.ts";
import type { Environment } from "../contract/runner.ts";
import { findOutside, pickVariables } from "../platform/environment.ts";
import { decodePath } from "../platform/file-names.ts";
import { readTextIfAny } from "../platform/paths.ts";

const USER_VARIABLES = [
  "HOME",
  "XDG_CONFIG_HOME",
  "GIT_CONFIG_GLOBAL",
  "GIT_CONFIG_SYSTEM",
  "GIT_CONFIG_NOSYSTEM",
];
const SHA_256 = /objectformat = "sha256"/;

/** What git needs to be run. Only `stop` cannot be stored. */
export interface GitProgram {
  path: string;
  /** The variables that lead to the user's own settings for git. */
  userEnv: Record<string, string>;
  stop?: AbortSignal;
}

type Chunk = string | Buffer;

export interface GitCall {
  input?: Chunk | Generator<Chunk>;
  env?: Record<string, string>;
  /** For a `Git`, this is also the work tree. */
  cwd?: string;
  index?: string;
}

/** `writable` are the directories in which a repository or an agent may have put a git of its own. */
export function findGit(env: Environment, writable: readonly string[]): GitProgram | undefined {
  const path = findOutside("git", env.PATH ?? "", writable);
  return path ? { path, userEnv: pickVariables(env, USER_VARIABLES) } : undefined;
}

async function feed(stdin: Bun.FileSink, input: Chunk | Generator<Chunk>): Promise<void> {
  const chunks = typeof input === "string" || Buffer.isBuffer(input) ? [input] : input;
  for (const chunk of chunks) await Promise.all([stdin.write(chunk), stdin.flush()]);
  await stdin.end();
}

/** Returns what git prints, and throws its last words if it fails. */
export async function runGit(
  { path, stop }: GitProgram,
  args: readonly string[],
  { input, env, cwd = "/", index }: GitCall,
): Promise<Buffer> {
  // In a session of its own, since Ctrl-C must not end the work that keeps the user's files.
  const child = Bun.spawn([path, ...args], {
    cwd,
    env: { ...env, ...(index && { GIT_INDEX_FILE: index }) },
    detached: true,
    signal: stop,
    stdio: [input ? "pipe" : "ignore", "pipe", "pipe"],
  });
  // If git ends early, its own words say more than our broken pipe.
  const fed = input && child.stdin && feed(child.stdin, input).catch(() => child.kill());
  const [output, words, code] = await Promise.all([
    child.stdout.bytes(),
    child.stderr.text(),
    child.exited,
    fed,
  ]);
  if (stop?.aborted) throw interrupted(stop);
  if (code === 0) return Buffer.from(output.buffer, output.byteOffset, output.length);
  const command = args.find((word) => /^[a-z][a-z-]*$/.test(word));
  const cause = /^(?:fatal|error): .*/m.exec(words)?.[0] ?? (words.trim() || `exit ${code}`);
  throw new Error(`git ${command} failed: ${cause}`);
}

export class Git {
  #hash: "sha1" | "sha256" | undefined;

  constructor(
    readonly program: GitProgram,
    readonly directory: string,
    private readonly workTree = directory,
  ) {}

  get hash(): "sha1" | "sha256" {
    this.#hash ??= SHA_256.test(readTextIfAny(join(this.directory, "config"))) ? "sha256" : "sha1";
    return this.#hash;
  }

  get idLength(): number {
    return this.hash === "sha256" ? 64 : 40;
  }

  /** Lets it read the objects in these directories too. */
  borrow(directories: readonly string[]): void {
    const lines = directories.map((path) => `${JSON.stringify(path)}\n`);
    mkdirSync(join(this.directory, "objects/info"), { recursive: true });
    writeFileSync(join(this.directory, "objects/info/alternates"), lines.join(""));
  }

  run(
    args: readonly string[],
    { env, cwd = this.workTree, ...call }: GitCall = {},
  ): Promise<Buffer> {
    const own = { GIT_DIR: this.directory, GIT_WORK_TREE: cwd, GIT_CONFIG_NOSYSTEM: "1" };
    return runGit(this.program, args, { ...call, cwd, env: { ...own, ...env } });
  }

  async ask(args: readonly string[], call?: GitCall): Promise<string> {
    return `${await this.run(args, call)}`.trim();
  }

  /** The items of a list that git prints under `-z`, spelt as in platform/file-names.ts. */
  async list(args: readonly string[], call?: GitCall): Promise<string[]> {
    const bytes = (await this.run(args, call)).toString("latin1");
    const items = bytes.split("\0").slice(0, -1);
    return Buffer.byteLength(bytes) === bytes.length ? items : items.map(decodePath);
  }
}
