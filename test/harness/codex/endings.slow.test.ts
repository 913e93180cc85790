import { codex } from "../../../src/harness/codex/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeEndings } from "../endings.ts";
import { realCodex } from "./real.ts";

describeEndings(codex, () => new Scratch({ codex: realCodex() }), { wire: "responses" });
