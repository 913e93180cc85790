import { omp } from "../../../src/harness/omp/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeProjectWork } from "../project-tools.ts";
import { realOmp } from "./real.ts";

describeProjectWork("OMP", omp, () => new Scratch({ omp: realOmp() }), {
  callServer: (server, input) => ({
    name: "write",
    input: { path: `xd://mcp__${server}_echo`, content: JSON.stringify(input) },
  }),
  webTool: /"name":"web_search"/,
});
