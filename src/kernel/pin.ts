import { RunnerError } from "../contract/errors.ts";
import type { Settings } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";

export function pinnedSha256(settings: Settings): string | undefined {
  return settings.get(general.kernelSha256)?.toLowerCase();
}

/** Throws if `--kernel-sha256` is given and is none of the kernel's digests. */
export function checkPin(settings: Settings, digests: readonly string[]): void {
  const pin = pinnedSha256(settings);
  if (pin === undefined || digests.includes(pin)) return;
  throw new RunnerError("IMAGE_INVALID", {
    reason: `The kernel's digest is ${digests[0]}, not the pinned ${pin}.`,
    source: settings.source(general.kernelSha256).location,
    action: "Review the kernel and update the pin, or pass the pinned copy with --kernel FILE.",
  });
}
