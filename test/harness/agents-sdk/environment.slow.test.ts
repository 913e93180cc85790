import { agentsSdk } from "../../../src/harness/agents-sdk/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeEnvironment } from "../environment.ts";

describeEnvironment(agentsSdk, () => new Scratch(), { openai: [[]], ownsRequests: true });
