import { gemini } from "../../../src/harness/gemini/index.ts";
import { describeContainment } from "../containment.ts";
import { describeMetering } from "../metering.ts";
import { install } from "./real.ts";

describeMetering("Gemini CLI", gemini, install);
describeContainment("Gemini CLI", gemini, install);
