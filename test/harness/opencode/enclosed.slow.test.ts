import { opencode } from "../../../src/harness/opencode/index.ts";
import { describeSameAcpRequests } from "../acp/same-requests.ts";
import { describeContainment } from "../containment.ts";
import { describeMetering } from "../metering.ts";
import { KEY } from "../subject.ts";
import { install, realOpenCode } from "./real.ts";

describeMetering("OpenCode", opencode, install);
describeContainment("OpenCode", opencode, install);

const BYPASS = `sed -i.old -E 's/"baseURL":"[^"]*","apiKey":"[^"]*"/"apiKey":"${KEY}"/' "$XDG_CONFIG_HOME/opencode/opencode.json"`;

describeSameAcpRequests(
  "OpenCode",
  opencode,
  { executable: realOpenCode, bypass: BYPASS },
  {
    OpenAI: { settings: { model: "openai/gpt-5.2" } },
  },
  { inRequests: [/^headers\.x-(\w+-)?session-\w+: .*/] },
);
