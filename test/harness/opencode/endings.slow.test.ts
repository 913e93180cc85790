import { opencode } from "../../../src/harness/opencode/index.ts";
import { describeEndings, ENDLESS_ROWS, FULL_REPLY, ROWS } from "../endings.ts";
import { install } from "./real.ts";

describeEndings(opencode, install, { wire: "chat", rows: [...ROWS, ...ENDLESS_ROWS] });
describeEndings(opencode, install, {
  wire: "responses",
  settings: { model: "openai/gpt-5" },
  rows: [FULL_REPLY],
});
