import { gemini } from "../../../src/harness/gemini/index.ts";
import { describeEnvironment } from "../environment.ts";
import { install } from "./real.ts";

describeEnvironment(gemini, install, {});
