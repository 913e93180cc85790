import { opencode } from "../../../src/harness/opencode/index.ts";
import { describeProjectWork } from "../project-tools.ts";
import { install } from "./real.ts";

describeProjectWork("OpenCode", opencode, install, {
  callServer: (server, input) => ({ name: `${server}_echo`, input }),
  webTool: /"name":"webfetch".*"name":"websearch"/,
});
