import { agentsSdk } from "../../../src/harness/agents-sdk/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeEndings } from "../endings.ts";

describeEndings(agentsSdk, () => new Scratch(), {
  wire: "responses",
  // The SDK would ask again until its turns ran out, so the agent ends the run itself.
  differs: { "no content": ["retryable", /empty/] },
});
