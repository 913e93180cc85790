import { codex } from "../../../src/harness/codex/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeConformance } from "../conformance.ts";
import { realCodex } from "./real.ts";

describeConformance(codex, () => new Scratch({ codex: realCodex() }));
