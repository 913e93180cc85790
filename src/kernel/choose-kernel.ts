// Where the kernel of a run comes from: the build, the origin, or what `--kernel` names, which is a lone
// file or an entry with the directory that is its library.
import { lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { invocationError, RunnerError } from "../contract/errors.ts";
import type { Kernel, Library, Retrieval } from "../contract/kernel.ts";
import type { Settings } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { InputError, readFileUpTo, toInputError } from "../platform/bounded-input.ts";
import { sha256 } from "../platform/digest.ts";
import { realDirectory } from "../platform/paths.ts";
import { checkPin, decodeKernel, toMarkdownKernel } from "./markdown-kernel.ts";

const MAX_ENTRY_BYTES = 1024 * 1024;
export const SKILL_ENTRY = "SKILL.md";
const ENTRY_NAMES = [SKILL_ENTRY, "README.md"];

const ERROR_CODES = {
  missing: "CONFIG_INVALID",
  unreadable: "CONFIG_INVALID",
  "not-text": "IMAGE_INVALID",
  "too-large": "IMAGE_TOO_LARGE",
} as const;

function refuse(path: string, cause: unknown, settings: Settings, details: object): RunnerError {
  const { fault, message } = toInputError(cause);
  const source = settings.source(general.kernel).location;
  return new RunnerError(ERROR_CODES[fault], { reason: `${path} ${message}.`, source, ...details });
}

function findEntry(directory: string): string {
  const paths = ENTRY_NAMES.map((name) => join(directory, name));
  const entry = paths.find((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (entry) return entry;
  throw new InputError("missing", `has no ${ENTRY_NAMES.join(" or ")}`);
}

/** `digests` are those of the text and of the file, which may have a BOM or CRLF. */
function readEntry(path: string, settings: Settings): { kernel: Kernel; digests: string[] } {
  try {
    const bytes = readFileUpTo(path, MAX_ENTRY_BYTES);
    const kernel = toMarkdownKernel(decodeKernel(bytes), "kernel-local");
    return { kernel, digests: [kernel.sha256, sha256(bytes)] };
  } catch (error) {
    const action =
      "Name a kernel's directory or a UTF-8 Markdown file; `prose cli kernel fetch --library DIR` saves the published one.";
    const { fault, fix = action } = toInputError(error);
    const details = fault === "too-large" ? { maximumBytes: MAX_ENTRY_BYTES } : { action: fix };
    throw refuse(path, error, settings, details);
  }
}

type Opened = Pick<Kernel, "library" | "warning">;

export async function openLibrary(
  directory: string,
  entry: string,
): Promise<Opened & { library: Library }> {
  const { digestLibrary, readLibrary } = await import("./library.ts");
  const files = readLibrary(directory);
  const library = { directory, files, sha256: digestLibrary(files) };
  // To grant where a link leads would let a cloned kernel open any file to the agent.
  const astray = files.find(({ path, outside }) => outside && path !== basename(entry));
  if (!astray) return { library };
  const message = `A link leads ${astray.path} out of ${directory}, so it is neither opened to the agent nor guarded from it. Pass a copy made with cp -RL.`;
  return { library, warning: { code: "LIBRARY_LEADS_OUT", message } };
}

/** A link to another SKILL.md means that one's directory, where its other files are. */
export function findSkillDirectory(entry: string): string {
  const real = realpathSync(entry);
  return basename(real) === SKILL_ENTRY ? dirname(real) : realpathSync(dirname(entry));
}

/** A SKILL.md is a usable kernel by itself, so a fault in its directory only warns. */
async function openImpliedLibrary(entry: string): Promise<Opened> {
  if (basename(entry) !== SKILL_ENTRY) return {};
  const directory = findSkillDirectory(entry);
  try {
    return await openLibrary(directory, entry);
  } catch (error) {
    const message = `${directory} ${toInputError(error).message}, so ${SKILL_ENTRY} has no library. Give it a directory of its own.`;
    return { warning: { code: "LIBRARY_UNAVAILABLE", message } };
  }
}

async function openDirectory(directory: string, settings: Settings): Promise<[string, Opened]> {
  try {
    const entry = findEntry(directory);
    return [entry, await openLibrary(directory, entry)];
  } catch (error) {
    const action = `Name a readable directory that holds only the kernel: its ${ENTRY_NAMES.join(" or ")}, and the files that this refers to.`;
    throw refuse(directory, error, settings, { action });
  }
}

async function loadLocalKernel(path: string, settings: Settings): Promise<Kernel> {
  const directory = realDirectory(path);
  const [entry, opened] = directory ? await openDirectory(directory, settings) : [path];
  const { kernel, digests } = readEntry(entry, settings);
  const whole = { ...kernel, ...(opened ?? (await openImpliedLibrary(entry))) };
  checkPin(settings, digests, whole.library?.sha256);
  return whole;
}

const USE_ANOTHER_BUILD = "use a build of prose without a fixed image.";

/** Whether this build runs its embedded image and nothing else. */
export const hasFixedImage: boolean = OPENPROSE_FIXED_IMAGE;

/** The image compiled into this build. Reports name it when no kernel was retrieved. */
export async function loadEmbeddedImage(): Promise<Kernel> {
  const { kernel, terminalSchema } = (await import("./embedded-image.ts")).default;
  // No other build runs its image, so no other build carries a JSON Schema validator.
  const terminal = OPENPROSE_FIXED_IMAGE
    ? (await import("./terminal-contract.ts")).createTerminalContract(terminalSchema)
    : null;
  return { ...kernel, terminal };
}

async function loadFixedKernel(settings: Settings): Promise<Kernel> {
  const kernel = await loadEmbeddedImage();
  if (settings.get(general.kernel) !== undefined) {
    const reason = `This build runs only the image ${kernel.image.version}, and no other kernel.`;
    throw settings.reject(general.kernel, reason, `Remove it, or ${USE_ANOTHER_BUILD}`);
  }
  checkPin(settings, [kernel.sha256]);
  return kernel;
}

/** The kernel, if it can be had without the network. */
export async function loadKernelAtHand(
  settings: Settings,
  cwd: string,
): Promise<Kernel | undefined> {
  if (OPENPROSE_FIXED_IMAGE) return loadFixedKernel(settings);
  const [path] = settings.paths(general.kernel, cwd);
  return path ? loadLocalKernel(path, settings) : undefined;
}

/** What retrieves the published kernel. A build with a fixed image has no such code. */
export async function loadRetrieval(): Promise<typeof import("./published-kernel.ts")> {
  if (!OPENPROSE_FIXED_IMAGE) return import("./published-kernel.ts");
  throw invocationError(
    "This build has a fixed image, and never contacts the kernel origin.",
    `To retrieve the published kernel, ${USE_ANOTHER_BUILD}`,
  );
}

export async function retrieveKernel(retrieval: Retrieval): Promise<Kernel> {
  return (await loadRetrieval()).retrieveForRun(retrieval);
}
