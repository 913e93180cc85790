import { gemini } from "../../../src/harness/gemini/index.ts";
import { describeEndings } from "../endings.ts";
import { install } from "./real.ts";

describeEndings(gemini, install, { wire: "gemini" });
