// Where the kernel of a run comes from. The rest of the runner asks only this module.
import type { Kernel } from "../contract/kernel.ts";
import type { Environment } from "../contract/runner.ts";
import type { Settings } from "../contract/setting.ts";
import { localKernel } from "./local-kernel.ts";
import { markdownKernel } from "./markdown-kernel.ts";

/** Whether this build runs its embedded image and nothing else. */
export const hasFixedImage: boolean = false;

/** The image compiled into this build. Reports name it when no kernel was retrieved. */
export async function embeddedImage(): Promise<Kernel> {
  return markdownKernel("Repeat the task's argv as text.\n", "echo-v0");
}

/** The kernel, if it can be had without the network. */
export async function kernelAtHand(settings: Settings, cwd: string): Promise<Kernel | undefined> {
  return localKernel(settings, cwd);
}

export async function retrieveKernel(
  settings: Settings,
  env: Environment,
  interrupt: AbortSignal,
): Promise<Kernel> {
  const { publishedKernel } = await import("./published-kernel.ts");
  return publishedKernel(settings, env, interrupt);
}
