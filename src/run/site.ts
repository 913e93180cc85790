import type { Environment } from "../contract/runner.ts";
import type { Site } from "../harness/probe.ts";
import { Guardian } from "../process/guardian.ts";
import { makePrivateDirectory } from "../process/private-directory.ts";

/** Gives `use` a guardian and a private directory, and leaves nothing of either. */
export async function withSite<Value>(
  { cwd, env }: { cwd: string; env: Environment },
  use: (site: Site) => Promise<Value>,
): Promise<Value> {
  await using guardian = new Guardian();
  return await use({ guardian, directory: makePrivateDirectory(guardian, env), cwd, env });
}
