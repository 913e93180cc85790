import { agentsSdk } from "../../../src/harness/agents-sdk/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeContainment } from "../containment.ts";
import { describeMetering } from "../metering.ts";

describeMetering("prose-agents-sdk", agentsSdk, () => new Scratch());
describeContainment("prose-agents-sdk", agentsSdk, () => new Scratch());
