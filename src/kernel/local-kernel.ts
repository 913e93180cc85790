import { resolve } from "node:path";
import { RunnerError } from "../contract/errors.ts";
import type { Kernel } from "../contract/kernel.ts";
import type { Settings } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { InputError, readFileUpTo } from "../platform/bounded-input.ts";
import { sha256 } from "../platform/digest.ts";
import { kernelText, markdownKernel } from "./markdown-kernel.ts";
import { checkPin } from "./pin.ts";

const MAX_LOCAL_KERNEL_BYTES = 1024 * 1024;

function readKernel(path: string, settings: Settings): Kernel {
  const bytes = readFileUpTo(path, MAX_LOCAL_KERNEL_BYTES);
  const kernel = markdownKernel(kernelText(bytes), "kernel-local");
  checkPin(settings, [kernel.sha256, sha256(bytes)]);
  return kernel;
}

/** The file that `--kernel` names, if it names one. */
export function localKernel(settings: Settings, cwd: string): Kernel | undefined {
  const given = settings.given.get(general.kernel.key);
  if (!given) return undefined;
  const path = resolve(given.directory ?? cwd, String(given.value));
  try {
    return readKernel(path, settings);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const details = { reason: `${path} ${error.message}.`, source: given.source.location };
    if (error.fault === "too-large") {
      throw new RunnerError("IMAGE_TOO_LARGE", {
        ...details,
        maximumBytes: MAX_LOCAL_KERNEL_BYTES,
      });
    }
    throw new RunnerError(error.fault === "not-text" ? "IMAGE_INVALID" : "CONFIG_INVALID", {
      ...details,
      action: "Name a UTF-8 Markdown file; `prose cli kernel fetch FILE` saves the published one.",
    });
  }
}
