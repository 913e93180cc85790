import { claude } from "../../../src/harness/claude/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeConformance } from "../conformance.ts";
import { realClaude } from "./real.ts";

describeConformance(claude, () => new Scratch({ claude: realClaude() }));
