// `cli cleanup prime`: stops a daemon that a run could not, and removes its directory.

import type { PrimeCleanup } from "../../contract/reports.ts";
import { type Command, positional } from "../command.ts";

export const cleanupPrime: Command = {
  meta: { description: "Stop the Prime daemon that a run left, and remove its directory" },
  args: { handle: positional("The handle in that run's error") },
  examples: ["prose cli cleanup prime HANDLE", "prose --output json cli cleanup prime HANDLE"],
  async run(call) {
    const cleanupHandle = call.required("handle");
    const { recover } = await import("../../harness/prime/daemon.ts");
    await recover(cleanupHandle, call.context.env);
    const report: PrimeCleanup = {
      schema: "openprose.prime-cleanup/1",
      adapterId: "prime/rpc",
      cleanupHandle,
      status: "cleaned",
      serviceSettlement: "verified",
      sensitiveFilesRemoved: true,
      directoryRemoved: true,
    };
    call.context.print(report, ["Prime's daemon is stopped, and its directory is removed."]);
    return 0;
  },
};
