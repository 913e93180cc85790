// One sandbox of ours. Each command gets namespaces of its own, around the same files and ways out.
// It writes only in its own directory.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join, relative } from "node:path";
import { NO_UPDATE_CHECKS } from "../contract/reach.ts";
import type { Environment } from "../contract/runner.ts";
import type { Access, HarnessEvent } from "../harness/adapter.ts";
import { encodePath } from "../platform/file-names.ts";
import { findRealPath, isWithin, isWithinAny, realDirectory } from "../platform/paths.ts";
import { PRIVATE_DIRECTORY_MODE } from "../platform/private-files.ts";
import { BRIDGE_ARGUMENT, type Command } from "../process/guardian-protocol.ts";
import type { PrivateDirectory } from "../process/run-scope.ts";
import type { Author } from "../workspace/branches.ts";
import type { AgentsCommits } from "../workspace/commits.ts";
import { listChildren, walkTree } from "../workspace/walk.ts";
import { composeBubblewrap, type Mount, MountTable, STAND_IN_ID } from "./bubblewrap.ts";
import { showHostFiles } from "./file-system.ts";
import { canCopy, composeUserConfig, GitCopy } from "./git-copy.ts";
import { denyLostFiles, listWork, TOOLS_PLACE } from "./lost-files.ts";
import { Network } from "./network.ts";
import type { BubblewrapPolicy } from "./policy.ts";
import type { Address } from "./proxy.ts";
import { readSmallFile } from "./shown-files.ts";

const BRIDGE = "/run/prose/prose";
const SOCKETS = "/run/prose/ports";

/** Variables that name places to write. One that the sandbox lacks is dropped, so that its default in HOME applies. */
const WRITTEN_PLACE = /^XDG_\w+_HOME$|CACHE|^CARGO_(HOME|TARGET_DIR)$|^GOPATH$|^GRADLE_USER_HOME$/i;

/** With this hook, pip fails after every install, since pyenv cannot rewrite its shims. */
const PYENV_REHASH = "exec/pip-rehash.bash";

interface SandboxOptions {
  directory: PrivateDirectory;
  /** The name of the sandbox's own directory in `directory`. Two sandboxes must not share one. */
  name?: string;
  /** What the commands inherit. It says where their toolchains are. */
  env: Environment;
  hideKey(text: string): string;
  onRefusal?(address: Address): void;
}

export class Sandbox implements Disposable {
  readonly #directory: PrivateDirectory;
  /** A directory that the sandbox never sees, for the files that it sees in place of the host's. */
  readonly #own: string;
  /** Where the sandbox has its HOME. The root cannot be emptied, so a user whose home it is gets /tmp. */
  readonly #home: string;
  readonly #table = new MountTable();
  readonly #mounts: Mount[];
  readonly #network: Network;
  /** A file that lets the bridge listen on any port, if it must. */
  readonly #lowestPort: string | undefined;
  readonly #copies: GitCopy[] = [];
  /** What puts the private copies of git in place. */
  #gitMounts: Mount[] = [];
  #files = 0;
  /** The files that were seen in HOME, and whether a check made each. Only the agent's are work. */
  readonly #isChecksFile = new Map<string, boolean>();
  #isChecking = false;

  constructor(
    private readonly policy: BubblewrapPolicy,
    { directory, name = "sandbox", env, hideKey, onRefusal }: SandboxOptions,
  ) {
    this.#directory = directory;
    this.#own = join(directory.path, name);
    this.#home = policy.home === "/" ? "/tmp" : policy.home;
    const table = this.#table;
    const tmp = this.#makeDirectory("tmp");
    table.add({ from: tmp, at: "/tmp", isWritable: true });
    table.add({ from: this.#makeDirectory("var-tmp"), at: "/var/tmp", isWritable: true });
    if (policy.home !== "/") this.#addHome();
    this.#showHostFiles(env, hideKey);
    this.#sealParent();
    this.#addUser();
    // Codex's own sandbox learns from /proc where /tmp really is, and fails unless it finds it there.
    table.add({ from: dirname(this.#makeDirectory("cover/tmp")), at: this.#own });
    table.add({ from: tmp, at: tmp, isWritable: true });

    const sockets = this.#makeDirectory("ports");
    table.add({ from: process.execPath, at: BRIDGE });
    table.add({ from: sockets, at: SOCKETS });
    table.add({ from: directory.temporary, at: directory.temporary, isWritable: true });
    this.#network = new Network(sockets, policy.hosts, onRefusal);
    this.#replaceFile("/etc/hosts", this.#network.composeHostsFile(readSmallFile("/etc/hosts")));
    if (this.#network.hasLowPort) this.#lowestPort = this.#makeFile("0");
    this.#mounts = table.list();
  }

  /** Lets the agent commit as `author`, in private copies. Until then, the repositories are read-only. */
  openGit(author: Author): void {
    const home = this.#makeDirectory(this.policy.home === "/" ? "tmp" : "home");
    writeFileSync(join(home, ".gitconfig"), composeUserConfig(author));
    for (const repository of this.policy.repositories?.filter(canCopy) ?? []) {
      const path = this.#makeDirectory(`git-${this.#copies.length}`);
      const copy = new GitCopy(repository, path, this.#makeDirectory("empty"));
      for (const mount of copy.mounts) this.#table.add(mount);
      this.#copies.push(copy);
    }
    if (this.#copies.length > 0)
      this.#gitMounts = [...new Set(this.#table.list()).difference(new Set(this.#mounts))];
  }

  /**
   * Lets later commands into the harness's own directories and to its loopback URLs. The MCP
   * servers start before this, so nothing that outlasts a turn can leave a link there.
   */
  admit(directories: readonly string[] = [], urls: readonly string[] = []): void {
    const { path: own } = this.#directory;
    for (const path of [own, ...directories.filter((path) => !isWithin(own, path))])
      if (!this.#mounts.some(({ from }) => from === path))
        this.#mounts.push({ from: path, at: path, isWritable: true });
    for (const url of urls) this.#network.open(new URL(url).host);
  }

  /** Call it before the runner writes in the private directory again: it would follow the agent's links. */
  removeAgentsLinks(): void {
    const { path, temporary } = this.#directory;
    for (const { type, fullPath, enter } of walkTree(path, undefined)) {
      if (fullPath === temporary || fullPath === this.#own || type === "file") continue;
      if (type === "directory") enter(listChildren(fullPath), undefined);
      else rmSync(encodePath(fullPath));
    }
  }

  /** Call it once nothing runs any more. Each call of `makeDirectory` must give a new one. */
  takeCommits(makeDirectory: () => string): AgentsCommits[] {
    return this.#copies.flatMap((copy) => copy.takeCommits(makeDirectory) ?? []);
  }

  /** Call it once nothing runs any more. */
  denyLostFiles(access: Access): HarnessEvent[] {
    const lost = this.#surveyHome().filter((path) => !this.#isChecksFile.get(path));
    return denyLostFiles(lost, this.#home, access);
  }

  confine(command: Command): Command {
    this.#surveyHome();
    this.#isChecking = command.isCheck === true;
    // A check such as `git diff HEAD` would prove nothing against a HEAD that the agent can move.
    const all = command.isCheck ? this.#mounts : [...this.#mounts, ...this.#gitMounts];
    // Outer mounts come first, and of two at one place the later wins.
    const mounts = all.toSorted((a, b) => a.at.length - b.at.length);
    const bubblewrap = composeBubblewrap(this.policy.bwrap, mounts, this.#lowestPort !== undefined);
    const sockets = this.#network.ports.map((from, at) => ({ ...from, unix: `${SOCKETS}/${at}` }));
    const kept = Object.entries(command.env).filter(([name, value]) => this.#isUsable(name, value));
    const env = { ...NO_UPDATE_CHECKS, ...Object.fromEntries(kept), ...this.#network.variables };
    const argv = [...bubblewrap, BRIDGE, BRIDGE_ARGUMENT];
    const enclosure = { argv, sockets, input: this.#lowestPort };
    return { ...command, env: { ...env, HOME: this.#home }, enclosure };
  }

  [Symbol.dispose](): void {
    this.#network[Symbol.dispose]();
  }

  #makeDirectory(name: string): string {
    const path = join(this.#own, name);
    mkdirSync(path, { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
    return path;
  }

  #makeFile(content: string): string {
    const path = join(this.#own, `file-${++this.#files}`);
    writeFileSync(path, content);
    return path;
  }

  /** Shows `content` in place of a file of the host, if it has that file. */
  #replaceFile(path: string, content: string): void {
    const real = findRealPath(path);
    if (real) this.#table.cover(real, this.#makeFile(content));
  }

  #addHome(): void {
    const [from, real] = [this.#makeDirectory("home"), realDirectory(this.#home)];
    if (real) this.#table.add({ from, at: real, isWritable: true });
    if (!this.#table.findHostMount(this.#home))
      this.#table.add({ from, at: this.#home, isWritable: true });
  }

  /** Lists the work in HOME, and puts what is new there down to the latest command. */
  #surveyHome(): string[] {
    if (this.#home === "/tmp") return [];
    const homes = [this.#home, realDirectory(this.#home) ?? this.#home];
    // Bubblewrap makes an empty file wherever it mounts one.
    const isMounted = (at: string): boolean => this.#table.findMount(at)?.at === at;
    const files = listWork(join(this.#own, "home")).filter(
      (path) => !homes.some((home) => isMounted(join(home, path))),
    );
    for (const path of files)
      if (!this.#isChecksFile.has(path)) this.#isChecksFile.set(path, this.#isChecking);
    return files;
  }

  #showHostFiles(env: Environment, hideKey: SandboxOptions["hideKey"]): void {
    const [table, policy] = [this.#table, this.policy];
    const [file, directory] = [this.#makeFile(""), this.#makeDirectory("empty")];
    // The runner starts prose and bubblewrap outside the sandbox, after the agent has run.
    const guarded = [...policy.guarded, process.execPath, policy.bwrap];
    const hidden = showHostFiles(table, { ...policy, guarded }, env);
    for (const path of hidden) table.cover(path, realDirectory(path) ? directory : file);
    for (const path of policy.dotenvFiles) {
      const text = isWithinAny(hidden, path) ? "" : readSmallFile(path);
      const shown = hideKey(text);
      if (shown !== text) table.cover(path, this.#makeFile(shown));
    }
    for (const { from } of table.all)
      if (from.endsWith("/pyenv.d") && existsSync(join(from, PYENV_REHASH)))
        table.cover(join(from, PYENV_REHASH), file);
  }

  /** Makes the directory above the workspace read-only. In the private HOME, a write there would seem to succeed, and vanish. */
  #sealParent(): void {
    const [at, home] = [dirname(this.policy.writable[0] ?? "/"), realDirectory(this.policy.home)];
    if (at === home || this.#table.findMount(at)?.at !== home) return;
    if (home && home !== "/" && !TOOLS_PLACE.test(relative(home, at)))
      this.#table.add({
        from: this.#makeDirectory("parent"),
        at,
        isWritable: true,
        isSealed: true,
      });
  }

  /** Programs fail if they cannot look up their own user, and the JVM takes its home from there. */
  #addUser(): void {
    const isRoot = process.getuid?.() === 0;
    const [uid, gid] = isRoot
      ? [STAND_IN_ID, STAND_IN_ID]
      : [process.getuid?.(), process.getgid?.()];
    const known = readSmallFile("/etc/passwd").split("\n");
    const own = known.find((line) => !isRoot && line.split(":")[2] === `${uid}`);
    const [name = "agent", , , , , , shell = "/bin/sh"] = own?.split(":") ?? [];
    const prepend = (path: string, line: string): void => {
      if (existsSync(path)) this.#replaceFile(path, `${line}\n${readFileSync(path, "utf8")}`);
    };
    prepend("/etc/passwd", `${name}:x:${uid}:${gid}::${this.#home}:${shell}`);
    if (isRoot) prepend("/etc/group", `${name}:x:${gid}:`);
  }

  #isUsable(name: string, value: string): boolean {
    if (name === "SSH_AUTH_SOCK") return false;
    if (!WRITTEN_PLACE.test(name) || !isAbsolute(value)) return true;
    return this.#table.findMount(value)?.isWritable === true;
  }
}
