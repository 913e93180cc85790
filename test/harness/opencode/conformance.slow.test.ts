import { opencode } from "../../../src/harness/opencode/index.ts";
import { describeConformance } from "../conformance.ts";
import { install } from "./real.ts";

describeConformance(opencode, install);
