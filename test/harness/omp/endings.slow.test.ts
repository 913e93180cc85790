import { omp } from "../../../src/harness/omp/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { ACCOUNT_ROWS, describeEndings, FULL_REPLY } from "../endings.ts";
import { realOmp } from "./real.ts";

const install = () => new Scratch({ omp: realOmp() });

describeEndings(omp, install, { wire: "chat" });
describeEndings(omp, install, { wire: "chat", rows: ACCOUNT_ROWS, isDirect: true });
describeEndings(omp, install, {
  wire: "responses",
  settings: { model: "openai/gpt-5" },
  rows: [FULL_REPLY],
});
