import { describeLanguage } from "../../e2e/language.ts";
import { realOpenCode } from "./real.ts";

describeLanguage("opencode", "1.19.5", () => ({ opencode: realOpenCode() }));
