// Whether a kernel, a harness and the settings go together.
import { RunnerError } from "../../contract/errors.ts";
import type { Kernel, TerminalContract } from "../../contract/kernel.ts";
import type { Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import type { Harness } from "../../harness/harness.ts";

/** Linux's limit on one argument. */
const MAX_ARGUMENT_BYTES = 131_071;

/** The envelope that the answer must end in; null under the native contract. */
export function chooseContract(settings: Settings, kernel: Kernel): TerminalContract | null {
  const chosen = settings.get(general.outputContract);
  if (chosen === "image-envelope" && !kernel.terminal) {
    const reason = "This kernel declares no terminal envelope.";
    throw settings.reject(general.outputContract, reason, "Use --output-contract native.");
  }
  if (chosen === "native" || !kernel.terminal) return null;
  if (settings.get(general.nativeOutputBytes) !== undefined) {
    const reason = "--native-output-bytes applies only to the native output contract.";
    throw settings.reject(general.nativeOutputBytes, reason, "Add --output-contract native.");
  }
  return kernel.terminal;
}

export function checkPlacement({ id, placement }: Harness, kernel: Kernel): void {
  if (kernel.placements.includes(placement)) return;
  throw new RunnerError("PROMPT_CHANNEL_UNSUPPORTED", {
    reason: `${id} delivers the kernel as ${placement}; the image allows ${kernel.placements.join(", ")}.`,
  });
}

export function checkArgumentSizes({ id }: Harness, args: readonly string[]): void {
  const largest = Math.max(...args.map((argument) => Buffer.byteLength(argument)));
  if (largest <= MAX_ARGUMENT_BYTES) return;
  throw new RunnerError("IMAGE_TOO_LARGE", {
    reason: `${id} takes the kernel, with any --instructions, as one argument, which would be ${largest} bytes.`,
    maximumBytes: MAX_ARGUMENT_BYTES,
  });
}
