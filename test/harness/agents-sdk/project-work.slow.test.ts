import { agentsSdk } from "../../../src/harness/agents-sdk/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeProjectWork } from "../project-tools.ts";

describeProjectWork("prose-agents-sdk", agentsSdk, () => new Scratch(), {
  callServer: (server, input) => ({ name: `mcp__${server}__echo`, input }),
});
