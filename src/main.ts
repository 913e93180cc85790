// The entry point. It loads only what the command needs, and alone sets the exit code.
import { VERSION_LINE } from "./contract/runner.ts";
import {
  BRIDGE_ARGUMENT,
  endGuardians,
  GUARDIAN_ARGUMENT,
  startSpareGuardian,
} from "./process/guardian-protocol.ts";

/** By then a run has started its harness. The build holds the JIT back until we say. */
const START_MS = 40;

async function main(argv: string[]): Promise<number> {
  if (argv[0] === "--version") {
    console.log(VERSION_LINE);
    return 0;
  }
  setTimeout(() => Bun.unsafe.setJITPolicy(1), START_MS).unref();
  if (argv[0] === GUARDIAN_ARGUMENT && process.send) {
    await (await import("./process/guardian-main.ts")).guard();
    return 0;
  }
  if (argv[0] === BRIDGE_ARGUMENT && process.send) {
    await (await import("./sandbox/bridge-main.ts")).bridge();
    return 0;
  }
  if (argv[0] === "--complete") {
    console.log(await (await import("./cli/completion/offers.ts")).renderOffer(argv.slice(1)));
    return 0;
  }
  const likelyRun = (argv.includes("run") || argv.includes("--config")) && !argv.includes("cli");
  if (likelyRun) startSpareGuardian();
  return (await import("./cli/dispatch.ts")).dispatch(argv, process.env).finally(endGuardians);
}

process.exit(await main(process.argv.slice(2)));
