// The entry point of `prose-agents-sdk`: a small harness of our own on the OpenAI Agents SDK.
import { AGENTS_SDK_VERSION } from "../contract/agents-sdk.ts";

async function main(argv: string[]): Promise<number> {
  if (argv[0] === "--version") {
    console.log(`prose-agents-sdk ${AGENTS_SDK_VERSION}`);
    return 0;
  }
  if (argv[0] === "--help" || argv[0] === "-h") {
    console.log((await import("./job.ts")).USAGE);
    return 0;
  }
  return (await import("./serve.ts")).serve(argv, process.env);
}

process.exit(await main(process.argv.slice(2)));
