import { opencode } from "../../../src/harness/opencode/index.ts";
import { describeEndings } from "../endings.ts";
import { install } from "./real.ts";

describeEndings(opencode, install, { wire: "chat" });
