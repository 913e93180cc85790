// The entry point. It loads only what the command needs, and alone sets the exit code.
import { GUARDIAN_ARGUMENT } from "./process/guardian-protocol.ts";

async function main(argv: string[]): Promise<number> {
  if (argv[0] === "--version") {
    console.log(`prose ${OPENPROSE_BUILD_VERSION} (bun)`);
    return 0;
  }
  if (argv[0] === GUARDIAN_ARGUMENT && process.send) {
    await (await import("./process/guardian-main.ts")).guard();
    return 0;
  }
  return (await import("./cli/dispatch.ts")).dispatch(argv, process.env);
}

process.exit(await main(process.argv.slice(2)));
