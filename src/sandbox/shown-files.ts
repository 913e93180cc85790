// What a sandbox must show beside the places that were named, such as the files of MCP servers and the
// Python of a virtual environment, and what among it all needs care: `.git`, `.prose`, keys and tokens. It only reads.
import { existsSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import type { McpServer } from "../contract/attachments.ts";
import { RunnerError, unlessThrown } from "../contract/errors.ts";
import type { Environment } from "../contract/runner.ts";
import { listHomeCredentials } from "../harness/protected-files.ts";
import { findOnPath } from "../platform/environment.ts";
import {
  findRealPath,
  followLinks,
  isWithin,
  isWithinAny,
  listAncestors,
  listEntries,
  listRealPaths,
  readTextIfAny,
  realDirectory,
} from "../platform/paths.ts";
import { findTokens } from "../secrets/find-secrets.ts";

/** What a sandbox lets through, beside the system and the toolchains. Paths are absolute. */
export interface SandboxPolicy {
  /** Where the user's home is. The sandbox has an empty one in its place. */
  home: string;
  /** The real paths of the workspace, and then of the extra directories. */
  writable: string[];
  /** What stays read-only even where it lies in a writable directory. */
  guarded: string[];
  readable: string[];
  /** The real paths of the files in which the key may be. */
  dotenvFiles: string[];
  /** What is shown empty, beside the credential stores. */
  hidden: string[];
  /** Executables that must start, with whatever they were installed with. */
  programs: string[];
  hosts: readonly string[];
}

const MAX_FILE_BYTES = 1024 * 1024;

/** Empty for a pipe or a large file, and for one that the agent could not read either. */
export function readSmallFile(path: string, maxBytes = MAX_FILE_BYTES): string {
  const stats = unlessThrown(() => statSync(path));
  return stats?.isFile() && stats.size <= maxBytes ? readTextIfAny(path) : "";
}

/** How many directories are searched below each root, nearest first. All of a huge tree would hold up every run. */
const MAX_DIRECTORIES = 20_000;
/** Only so many are searched for `.git` and `.prose`, since each of those costs mounts. */
const MAX_NEAR_DIRECTORIES = 500;

/** The files from which tools load variables. A sandbox shows each without the key. */
const DOTENV_FILE =
  /^\.env|\.env$|^\.(dev\.vars|flaskenv)|^\.?mise(\.\w+)?\.toml$|^settings\.local\.json$/;
/** The package managers' settings, which may hold a token. */
const LOGINS =
  /^(\.?npmrc|\.(netrc|pypirc|yarnrc\.yml|git-credentials)|(pip|uv)\.(conf|toml)|credentials(\.toml)?|settings\.xml|gradle\.properties)$/;

interface Entries {
  /** Each `.git` and `.prose`. */
  obeyed: string[];
  dotenvFiles: string[];
  logins: string[];
  /** The directories of Python's virtual environments. */
  venvs: string[];
}

/** The search follows no link. What lies deep in a hidden directory is never near: tools keep their clones there. */
function findEntries(root: string): Entries {
  const found: Entries = { obeyed: [], dotenvFiles: [], logins: [], venvs: [] };
  const [near, far]: [string[], string[]] = [[root], []];
  for (const queue of [near, far])
    for (const directory of queue) {
      const entries = listEntries(directory);
      const isVenv = entries.some(({ name }) => name === "pyvenv.cfg");
      if (isVenv) found.venvs.push(directory);
      const next = directory.includes("/.", root.length) ? far : queue;
      for (const entry of entries) {
        const { name } = entry;
        if (name === ".git" || name === ".prose") {
          if (queue === near) found.obeyed.push(join(directory, name));
        } else if (entry.isDirectory()) {
          const isSkipped = name === "node_modules" || (isVenv && directory !== root);
          if (!isSkipped && near.length + far.length < MAX_DIRECTORIES)
            (near.length < MAX_NEAR_DIRECTORIES ? next : far).push(join(directory, name));
        } else if (DOTENV_FILE.test(name)) found.dotenvFiles.push(join(directory, name));
        else if (LOGINS.test(name)) found.logins.push(join(directory, name));
      }
    }
  return found;
}

/** The tokens to redact, from the package managers' settings among the paths of `--allow-read`. */
export function listShownTokens(paths: readonly string[]): string[] {
  return paths
    .flatMap((path) => (realDirectory(path) ? findEntries(path).logins : path))
    .filter((path) => LOGINS.test(basename(path)))
    .flatMap((path) => findTokens(readSmallFile(path)));
}

const PYTHON_PARTS = ["bin", "lib", "lib64", "include", "ssl"];

function isPythonInstallation(prefix: string): boolean {
  const has = (part: string, test: (name: string) => boolean): boolean =>
    listEntries(join(prefix, part)).some(({ name }) => test(name));
  const isPython = (name: string): boolean => /^(python|pypy)[\d.]*t?$/.test(name);
  return (
    has("bin", isPython) &&
    has("lib", (name) => isPython(name) && existsSync(join(prefix, "lib", name, "os.py")))
  );
}

/**
 * The directories of the Python that a virtual environment was made from, which need not be on PATH.
 * A repository or an agent wrote the environment, and perhaps what it points to. So only the parts
 * of a real installation count, and none of them that is a link.
 */
function listPythonParts(venv: string): string[] {
  const home = /^home *= *(.+?)\s*$/m.exec(readSmallFile(join(venv, "pyvenv.cfg")))?.[1] ?? "";
  const program = findRealPath(join(venv, "bin/python"));
  // uv names the installation by a link, which it moves at each upgrade.
  const directories = [home, program ? dirname(program) : ""].filter(isAbsolute);
  return [...new Set(directories.map((bin) => resolve(bin, "..")))]
    .filter(isPythonInstallation)
    .flatMap((prefix) =>
      PYTHON_PARTS.filter(
        (part) => realDirectory(join(prefix, part)) === join(realDirectory(prefix) ?? "", part),
      ).map((part) => join(prefix, part)),
    );
}

const PRIVATE_DOTENV = /^\.(env|dev\.vars)|\.env$/;
/** Templates are committed, and git would report an empty one as changed. */
const TEMPLATE = /\.(example|sample|template|dist)$/;

interface SearchRoots {
  writable: readonly string[];
  readable: readonly string[];
  /** Directories that nobody named, such as the enclosing repository. Their `.env` files and tokens are hidden. */
  projects: readonly string[];
}

type ShownFiles = Pick<SandboxPolicy, "readable" | "dotenvFiles" | "hidden">;

/** What must be shown beside these places, and which secrets lie among it all. `obeyed` is that of the writable ones. */
export function surveyFiles(roots: SearchRoots): ShownFiles & Pick<Entries, "obeyed"> {
  const { writable, readable, projects } = roots;
  const own = writable.map(findEntries);
  const named = readable.map(findEntries);
  const unnamed = projects.map(findEntries);
  const toReal = (paths: string[]): string[] => [
    ...new Set(paths.flatMap((path) => findRealPath(path) ?? [])),
  ];
  const asked = toReal([...writable, ...readable]);
  const unasked = unnamed.flatMap(({ dotenvFiles, logins }) => [
    ...dotenvFiles.filter((path) => PRIVATE_DOTENV.test(basename(path)) && !TEMPLATE.test(path)),
    ...logins.filter((path) => findTokens(readSmallFile(path)).length > 0),
  ]);
  const venvs = [...own, ...unnamed].flatMap((entries) => entries.venvs);
  return {
    obeyed: own.flatMap(({ obeyed }) => obeyed),
    readable: [...new Set([...readable, ...projects, ...venvs.flatMap(listPythonParts)])],
    dotenvFiles: toReal([
      ...[...own, ...named, ...unnamed].flatMap(({ dotenvFiles }) => dotenvFiles),
      ...readable.filter((path) => !realDirectory(path)),
    ]),
    hidden: toReal(unasked).filter(
      (path) => isWithinAny(projects, path) && !isWithinAny(asked, path) && !realDirectory(path),
    ),
  };
}

/** npm may put a package's dependencies anywhere in the outermost node_modules. */
export const PACKAGES = /^.*?\/node_modules(?=\/)/;
const SCRIPT = /\.([cm]?[jt]s|py)$/;
const PACKAGE_FILES = ["package.json", "pyproject.toml", "requirements.txt"];

/** `script` is a real path. No directory that holds HOME or the workspace counts as its package. */
function findPackage(script: string, { home, writable }: SandboxPolicy): Partial<SearchRoots> {
  const installed = PACKAGES.exec(script)?.[0];
  if (installed) return { readable: [installed] };
  const kept = [realDirectory(home) ?? home, "/tmp", ...writable];
  const above = listAncestors(dirname(script));
  const own = above
    .filter((directory) => !kept.some((path) => isWithin(directory, path)))
    .find((directory) => PACKAGE_FILES.some((name) => existsSync(join(directory, name))));
  const modules = above.map((directory) => join(directory, "node_modules"));
  const readable = modules.filter((path) => realDirectory(path) === path);
  return { readable, projects: own ? [own] : [] };
}

/** The sandbox's HOME is thrown away, with all that a server saves there. */
function refuseLostData(server: string, paths: string[], policy: SandboxPolicy): void {
  const { home, writable, readable } = policy;
  const lost = paths.find(
    (path) =>
      path.startsWith(`${home}/`) &&
      !isWithinAny([...writable, ...readable], followLinks(path)) &&
      !isWithinAny(readable, path) &&
      !/cache|:/i.test(relative(home, path)),
  );
  if (!lost) return;
  throw new RunnerError("CONFIG_INVALID", {
    reason: `The MCP server ${server} is given ${lost}, which the sandbox does not show, so what it saves there would be lost.`,
    source: "--mcp-config",
    action:
      "Open its directory, which must not be HOME itself, with --allow-write or --allow-read.",
  });
}

/**
 * An argument that is a directory opens nothing: it is the server's data, and may be all of HOME.
 * Nothing is hidden that lies in `asked`, the paths of `--allow-read`.
 */
export function listServerFiles(
  servers: readonly McpServer[],
  policy: SandboxPolicy,
  asked: readonly string[],
  { cwd, env }: { cwd: string; env: Environment },
): ShownFiles & Pick<SandboxPolicy, "programs"> {
  const credentials = listHomeCredentials(env);
  // The repository or the agent may have made a link in the workspace, so it must show nothing more.
  const mayShow = (path: string): boolean => {
    const real = findRealPath(path);
    if (!real || !statSync(real).isFile() || isWithinAny(["/proc", ...credentials], real))
      return false;
    const places = listAncestors(path).map((one) => findRealPath(one) ?? one);
    return !places.some((place) => isWithinAny(policy.writable, place));
  };
  const programs: string[] = [];
  const readable: string[] = [];
  const projects: string[] = [];
  for (const server of servers) {
    if (server.type !== "stdio") continue;
    const locate = (word: string): string => resolve(cwd, server.cwd ?? ".", word);
    const { command, args } = server;
    const program = command.includes("/")
      ? locate(command)
      : findOnPath(command, { ...env, ...server.env });
    const own = program && mayShow(program) ? [program] : [];
    const given = args.map((word) => word.replace(/^--?[\w-]+=/, ""));
    // In a variable, a directory is most often a toolchain's.
    const set = Object.values(server.env).filter((one) => isAbsolute(one) && !realDirectory(one));
    const files = [...given, ...set].map(locate).filter(mayShow);
    const unshown = [...given, ...set].filter((path) => !existsSync(path) || realDirectory(path));
    refuseLostData(server.name, unshown, policy);
    programs.push(...own);
    readable.push(...files);
    for (const script of listRealPaths([...own, ...files]).filter((path) => SCRIPT.test(path))) {
      const found = findPackage(script, policy);
      readable.push(...(found.readable ?? []));
      projects.push(...(found.projects ?? []));
    }
  }
  const shown = surveyFiles({ writable: [], readable: [], projects });
  const named = readable.filter((path) => !realDirectory(path));
  return {
    programs,
    readable: [...readable, ...shown.readable],
    dotenvFiles: [...shown.dotenvFiles, ...listRealPaths(named)],
    hidden: shown.hidden.filter((path) => !isWithinAny(asked, path)),
  };
}
