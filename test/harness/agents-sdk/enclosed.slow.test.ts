import { agentsSdk } from "../../../src/harness/agents-sdk/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeContainment } from "../containment.ts";
import { describeMetering } from "../metering.ts";
import { describeSameRequests } from "../same-requests.ts";

describeMetering("prose-agents-sdk", agentsSdk, () => new Scratch());
describeContainment("prose-agents-sdk", agentsSdk, () => new Scratch());
describeSameRequests("prose-agents-sdk", agentsSdk, () => new Scratch(), {
  OpenAI: {},
  Azure: { settings: { provider_url: "https://acme.openai.azure.com/openai?api-version=preview" } },
});
