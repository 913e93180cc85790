import { describeLanguage } from "../../e2e/language.ts";
import { realGemini } from "./real.ts";

describeLanguage("gemini", "0.72.0", () => ({ gemini: realGemini() }));
