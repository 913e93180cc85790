import { test } from "bun:test";
import { prime } from "../../../src/harness/prime/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeProjectWork } from "../project-tools.ts";
import { installPrime, realPrime } from "./stand-in.ts";

function install() {
  const box = new Scratch();
  installPrime(box);
  return box;
}

if (realPrime) {
  describeProjectWork("Prime", prime, install, {
    callServer: (server, input) => ({
      name: "ipython",
      input: { code: `print(await mcp.call_tool("${server}", "echo", ${JSON.stringify(input)}))` },
    }),
  });
} else test.skip("gates, conversations and tools on Prime (skipped: needs prime-agent)", () => {});
