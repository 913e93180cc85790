// `cli kernel fetch`: saves the published kernel's entry or whole library where the user says.
import { cpSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { systemErrorCode } from "../../contract/errors.ts";
import { identifyLibrary, type Library } from "../../contract/kernel.ts";
import type { KernelFetch } from "../../contract/reports.ts";
import { loadRetrieval } from "../../kernel/choose-kernel.ts";
import { digestLibrary, PUBLISHED_ENTRY, readLibrary } from "../../kernel/library.ts";
import { ORDINARY_FILE_MODE, replaceFile } from "../../platform/private-files.ts";
import { realDirectory } from "../../platform/real-directory.ts";
import { pathOption } from "../arguments.ts";
import type { Call, Command } from "../command.ts";
import { invocationError } from "../options.ts";

function saveEntry(path: string, text: string): void {
  try {
    replaceFile(path, text, ORDINARY_FILE_MODE);
  } catch (error) {
    throw invocationError(
      `${path} cannot be written (${systemErrorCode(error)}).`,
      "Name a file in a directory that exists and is writable, or a directory with --library.",
    );
  }
}

function holdsLibrary(directory: string, { sha256 }: Library): boolean {
  try {
    return digestLibrary(readLibrary(directory)) === sha256;
  } catch {
    return false;
  }
}

/** The copy appears in one step, and only in place of nothing or of an empty directory. */
function saveLibrary(path: string, library: Library): void {
  const directory = realDirectory(path) ?? path;
  if (holdsLibrary(directory, library)) return;
  const draft = `${directory}.${crypto.randomUUID()}.tmp`;
  try {
    mkdirSync(dirname(directory), { recursive: true });
    try {
      cpSync(library.directory, draft, { recursive: true });
      renameSync(draft, directory);
    } finally {
      rmSync(draft, { recursive: true, force: true });
    }
  } catch (error) {
    const code = systemErrorCode(error);
    const complaint =
      code === "ENOTEMPTY"
        ? "holds other files than this release's"
        : `cannot be written (${code})`;
    throw invocationError(
      `${path} ${complaint}.`,
      "Name a new or empty directory in a writable place. To update a saved kernel, remove it first.",
    );
  }
}

async function fetchKernel(call: Call): Promise<number> {
  const { context } = call;
  const [file, directory] = ["file", "library"].map((name) => {
    const given = call.optional(name);
    return given ? resolve(given) : undefined;
  });
  const path = file ?? (directory && join(directory, PUBLISHED_ENTRY));
  if (!path) {
    const action = "--library DIR saves the whole release, and FILE its entry alone.";
    throw invocationError("FILE or --library is required.", action);
  }
  const { settings } = await context.configure(call.flags);
  const { env, interrupts, onLibraryProgress } = context;
  const { retrieveEntry, retrieveWhole } = await loadRetrieval();
  const retrieve = directory ? retrieveWhole : retrieveEntry;
  const kernel = await retrieve({ settings, env, interrupts, onLibraryProgress });

  if (directory && kernel.library) saveLibrary(directory, kernel.library);
  if (file) saveEntry(file, kernel.text);
  const library = identifyLibrary(kernel);
  const report: KernelFetch = {
    schema: "openprose.kernel-fetch/1",
    path,
    sha256: kernel.sha256,
    version: kernel.image.version,
    library: directory && library ? { ...library, path: directory } : undefined,
  };
  context.print(report, [library?.sha256 ?? kernel.sha256]);
  return 0;
}

export const kernelFetch: Command = {
  meta: { description: "Save the verified published kernel, and print its digest" },
  args: {
    file: {
      type: "positional",
      path: "file",
      required: false,
      description: "Where to save its entry alone",
    },
    library: pathOption("dir", "Save the whole release here, ready for --kernel DIR"),
  },
  runnerOptions: ["kernel-sha256"],
  examples: [
    "prose cli kernel fetch --library vendor/kernel",
    "prose --kernel vendor/kernel run hello.prose.md",
  ],
  run: fetchKernel,
};
