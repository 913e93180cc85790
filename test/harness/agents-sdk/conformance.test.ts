import { agentsSdk } from "../../../src/harness/agents-sdk/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeConformance } from "../conformance.ts";

describeConformance(agentsSdk, () => new Scratch());
