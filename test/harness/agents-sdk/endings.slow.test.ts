import { agentsSdk } from "../../../src/harness/agents-sdk/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeEndings } from "../endings.ts";

describeEndings(agentsSdk, () => new Scratch(), { wire: "responses" });
