// Which of the host's files a sandbox sees: what its policy names and what the programs on PATH need,
// less the logins and keys beside them. Ours gets mounts, and a harness's own gets lists of paths. It only reads.
import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import type { Reach } from "../contract/reach.ts";
import type { Environment } from "../contract/runner.ts";
import {
  isWithin,
  isWithinAny,
  listEntries,
  listRealPaths,
  readTextIfAny,
  realDirectory,
} from "../platform/paths.ts";
import { MountTable } from "./bubblewrap.ts";
import { PACKAGES, readSmallFile, type SandboxPolicy } from "./shown-files.ts";

/** Beside a `bin` directory, only these are shown. What is not listed may be a credential store. */
const TOOLCHAIN_PARTS = new Set([
  ...["bin", "lib", "lib32", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg"],
  ...["versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d", "toolchains", "tools"],
  ...["boot", "Cellar", "opt", "conda-meta", "codex-path", "codex-resources", "codex-package.json"],
]);

/** A directory with one of these is a whole distribution, such as a JDK or Go, and nothing else. */
const DISTRIBUTION_FILES = ["lib/jvm.cfg", "pkg/tool", "bin/m2.conf"];

/** Version managers whose programs are elsewhere, by the name of the directory above `bin`. */
const COMPANIONS: Readonly<Record<string, string>> = { ".cargo": ".rustup", cargo: "rustup" };

/** The system's directories, which are shown already. Following each of the hundreds of links to them would cost milliseconds. */
const PACKAGED = /^\/(usr\/(?!local\/)|s?bin\/|lib\/)/;
const ALTERNATIVES = "/etc/alternatives";

const BIN_NAMES = ["bin", "sbin", "shims"];
const MAX_WRAPPER_BYTES = 16 * 1024;

/** The paths on the `exec` lines of a shell script, such as those that pnpm installs. */
function listWrappedPrograms(path: string): string[] {
  const text = readSmallFile(path, MAX_WRAPPER_BYTES);
  const lines = /^#!.*sh\b/.test(text) ? (text.match(/^\s*exec .*/gm) ?? []) : [];
  const words = lines.flatMap((line) => [...line.matchAll(/"([^"]+)"|'([^']+)'|(\S+)/g)]);
  return words
    .map(([, ...forms]) => forms.join("").replace(/^\$basedir/, dirname(path)))
    .filter((word) => isAbsolute(word) && existsSync(word) && !realDirectory(word));
}

class Toolchains {
  /** The directories that were looked at, in which credential stores are to be expected. */
  readonly places = new Set<string>();
  readonly #programs = new Set<string>();

  constructor(
    private readonly table: MountTable,
    /** The real path of the user's home. */
    private readonly home: string,
  ) {}

  showPath(PATH: string): void {
    const named = PATH.split(":").flatMap((path) => (isAbsolute(path) ? resolve(path) : []));
    const found = named.filter((path) => this.#mayFollow(path) && realDirectory(path));
    for (const directory of found) this.#showBin(directory);
    for (const directory of new Set(found.map((path) => realpathSync(path)))) {
      if (isWithin(directory, this.home) || !this.#mayFollow(directory)) continue;
      for (const entry of readdirSync(directory, { withFileTypes: true }))
        if (entry.isSymbolicLink()) this.#showTarget(directory, entry.name);
    }
  }

  /** Shows a program, and the one that it starts if it is a wrapper. */
  showHarness(path: string): void {
    const real = realpathSync(path);
    for (const name of [path, real]) this.#showProgram(name);
    if (!this.#mayFollow(real)) return;
    for (const wrapped of listWrappedPrograms(real))
      if (!this.#programs.has(resolve(wrapped))) this.showHarness(resolve(wrapped));
  }

  /** The repository or the agent may have made a link in the workspace, so it must show nothing more. */
  #mayFollow(path: string): boolean {
    return !this.table.findHostMount(path)?.isWritable;
  }

  #show(path: string): void {
    if (!this.#mayFollow(path) || !existsSync(path)) return;
    if (!isWithin(realpathSync(path), this.home)) this.table.show(path);
  }

  #showBin(directory: string): void {
    if (this.places.has(directory)) return;
    this.places.add(directory);
    this.#show(directory);
    if (directory.endsWith("/node_modules/.bin")) this.#show(dirname(directory));
    const real = realDirectory(directory);
    if (real && this.#mayFollow(real)) this.#showBin(real);
    const prefix = dirname(directory);
    if (!BIN_NAMES.includes(basename(directory)) || isWithin(realpathSync(prefix), this.home))
      return;
    this.places.add(prefix);
    if (this.table.findHostMount(prefix)) return;
    if (DISTRIBUTION_FILES.some((name) => existsSync(join(prefix, name)))) this.#show(prefix);
    // ~/.local/share has every program's data, keyrings too.
    const names = basename(prefix) === ".local" ? ["lib"] : readdirSync(prefix);
    for (const name of names) if (TOOLCHAIN_PARTS.has(name)) this.#show(join(prefix, name));
    const companion = COMPANIONS[basename(prefix)];
    if (companion) this.#show(join(dirname(prefix), companion));
  }

  /** `directory` is a real path. */
  #showTarget(directory: string, name: string): void {
    const target = readlinkSync(`${directory}/${name}`);
    if (!target.includes("/")) return;
    const path = resolve(directory, target);
    if (PACKAGED.test(path) || !existsSync(path)) return;
    if (dirname(path) === ALTERNATIVES && lstatSync(path).isSymbolicLink())
      this.#showTarget(ALTERNATIVES, basename(path));
    else if (!realDirectory(path)) this.#showProgram(path);
  }

  #showProgram(path: string): void {
    if (this.#programs.has(path) || !this.#mayFollow(path)) return;
    this.#programs.add(path);
    const packages = PACKAGES.exec(path)?.[0];
    if (packages) this.#show(packages);
    else if (BIN_NAMES.includes(basename(dirname(path)))) this.#showBin(dirname(path));
    this.#show(path);
    if (lstatSync(path).isSymbolicLink())
      this.#showTarget(realpathSync(dirname(path)), basename(path));
  }
}

const WORLD_READABLE = 0o004;

/** Files of credentials, relative to a toolchain's directory or to the root. */
const STORES = [
  ...["credentials", "credentials.toml", "credentials.json", ".credentials.json", "auth.json"],
  ...[".netrc", ".pypirc", ".env", ".git-credentials"],
];

/** Settings in the same places. They mostly name a mirror, which the agent needs, so only one with a login is hidden. */
const SETTINGS = [".npmrc", "etc/npmrc", "pip.conf", "etc/pip.conf", ".condarc", "etc/environment"];
const HAS_LOGIN = /_auth|passw|token|secret|key|:\/\/[^\s/]*@/i;

/** In these directories, whatever not everyone may read is hidden. A run as root could otherwise read it. */
const SYSTEM_SETTINGS = ["/etc", "/etc/ssh", "/etc/ssl", "/etc/pki/tls", "/etc/apt"];

function isPrivate(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats !== undefined && stats.size > 0 && (stats.mode & WORLD_READABLE) === 0;
}

function listCredentialStores(toolchainPlaces: ReadonlySet<string>): string[] {
  const find = (names: string[]): string[] =>
    ["/", ...toolchainPlaces]
      .flatMap((place) => names.map((name) => join(place, name)))
      .filter((path) => existsSync(path));
  const logins = find(SETTINGS).filter((path) => HAS_LOGIN.test(readTextIfAny(path)));
  const systems = SYSTEM_SETTINGS.flatMap((at) =>
    listEntries(at).map(({ name }) => join(at, name)),
  );
  return [...find(STORES), ...logins, ...systems.filter(isPrivate)];
}

/** Programs that reach an allowed host need the CAs that these name. */
const CA_VARIABLE =
  /^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|GIT_SSL_CAINFO|\w+_CA_BUNDLE|PIP_CERT|CARGO_HTTP_CAINFO|npm_config_cafile)$/i;

/** Shows what a policy lets through. Returns the real paths of the secrets among that, to be hidden. */
export function showHostFiles(
  table: MountTable,
  policy: SandboxPolicy,
  env: Environment,
): string[] {
  for (const path of policy.writable) table.add({ from: path, at: path, isWritable: true });
  for (const path of policy.readable) table.show(path);
  const toolchains = new Toolchains(table, realDirectory(policy.home) ?? policy.home);
  toolchains.showPath(env.PATH ?? "");
  for (const program of policy.programs) toolchains.showHarness(program);
  for (const [name, value = ""] of Object.entries(env)) {
    const isNamed = CA_VARIABLE.test(name) && value.startsWith("/") && existsSync(value);
    if (isNamed && !isWithin(value, policy.home) && !table.findHostMount(value)?.isWritable)
      table.show(resolve(value));
  }
  for (const path of policy.guarded)
    if (table.findHostMount(path)?.isWritable) table.add({ from: path, at: path });
  const asked = listRealPaths(policy.readable);
  const stores = listRealPaths([...listCredentialStores(toolchains.places), ...policy.hidden]);
  return [...new Set(stores)].filter(
    (path) => !asked.includes(path) && !table.findHostMount(path)?.isWritable,
  );
}

const KERNELS_OWN = ["/dev", "/proc", "/sys"];

/** On macOS, the rest of the root is the system's. */
const MACOS_USER_PLACES = ["/Users", "/Volumes", "/private/tmp"];

function listClosed(table: MountTable, home: string): string[] {
  const places =
    process.platform === "darwin" ? MACOS_USER_PLACES : readdirSync("/").map((name) => `/${name}`);
  const closed = places
    .filter((path) => !KERNELS_OWN.includes(path) && !table.findMount(path))
    .flatMap((path) => realDirectory(path) ?? []);
  const realHome = realDirectory(home);
  const isCovered = !realHome || realHome === "/" || isWithinAny(closed, realHome);
  return [...new Set(isCovered ? closed : [...closed, realHome])];
}

/** A policy as lists of paths, for a harness that has a sandbox of its own. */
export function describeReach(
  policy: SandboxPolicy,
  env: Environment,
  hideKey: (text: string) => string,
): Reach {
  const table = new MountTable();
  const stores = showHostFiles(table, policy, env).filter((path) => table.findHostMount(path));
  const holdsKey = (text: string): boolean => hideKey(text) !== text;
  const keyed = policy.dotenvFiles.filter(
    (path) => table.findHostMount(path) && holdsKey(readSmallFile(path)),
  );
  const shown = table.all.filter(({ isWritable }) => !isWritable).map(({ from }) => from);
  const isInside = (path: string): boolean => isWithinAny(policy.writable, path);
  return {
    writable: policy.writable,
    guarded: shown.filter(isInside),
    readable: [...new Set(shown.filter((path) => !isInside(path)))],
    hidden: [...new Set([...stores, ...keyed])],
    closed: listClosed(table, policy.home),
  };
}
