import { codex } from "../../../src/harness/codex/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeEnvironment } from "../environment.ts";
import { realCodex } from "./real.ts";

describeEnvironment(codex, () => new Scratch({ codex: realCodex() }), {
  openai: [[]],
  ownsRequests: true,
});
