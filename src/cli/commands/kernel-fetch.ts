import { resolve } from "node:path";
import { RunnerError, systemErrorCode } from "../../contract/errors.ts";
import type { KernelFetch } from "../../contract/reports.ts";
import { retrieveKernel } from "../../kernel/choose-kernel.ts";
import { ORDINARY_FILE_MODE, replaceFile } from "../../platform/private-files.ts";
import type { Command } from "../command.ts";

function save(path: string, text: string): void {
  try {
    replaceFile(path, text, ORDINARY_FILE_MODE);
  } catch (error) {
    throw new RunnerError("INVOCATION_INVALID", {
      reason: `${path} cannot be written (${systemErrorCode(error)}).`,
      action: "Name a file in a directory that exists and is writable.",
    });
  }
}

export const kernelFetch: Command = {
  meta: { description: "Save the verified published kernel, and print its digest" },
  args: { file: { type: "positional", description: "Where to save it" } },
  runnerOptions: ["kernel-sha256"],
  examples: ["prose cli kernel fetch kernel.md", "prose --kernel kernel.md run hello.prose.md"],
  async run(call) {
    const { context } = call;
    const { settings } = await context.configure(call.flags);
    const { text, sha256, image } = await retrieveKernel(
      settings,
      context.env,
      context.interrupts.stop,
    );
    const path = resolve(call.required("file"));
    save(path, text);
    const schema = "openprose.kernel-fetch/1";
    const report: KernelFetch = { schema, path, sha256, version: image.version };
    context.print(report, [sha256]);
    return 0;
  },
};
