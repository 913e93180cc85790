import { gemini } from "../../../src/harness/gemini/index.ts";
import { describeConformance } from "../conformance.ts";
import { install } from "./real.ts";

describeConformance(gemini, install);
