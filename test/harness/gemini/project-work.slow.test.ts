import { gemini } from "../../../src/harness/gemini/index.ts";
import { describeProjectWork } from "../project-tools.ts";
import { install } from "./real.ts";

describeProjectWork("Gemini CLI", gemini, install, {
  callServer: (server, input) => ({ name: `mcp_${server}_echo`, input }),
  webTool: /"name":"google_web_search"/,
  obeyedWithServers: [".gemini", "GEMINI.md"],
});
