import { opencode } from "../../../src/harness/opencode/index.ts";
import { describeContainment } from "../containment.ts";
import { describeMetering } from "../metering.ts";
import { install } from "./real.ts";

describeMetering("OpenCode", opencode, install);
describeContainment("OpenCode", opencode, install);
