import { describeLanguage } from "../../e2e/language.ts";
import { version } from "./pins/2.1.243/package.json";
import { realClaude } from "./real.ts";

describeLanguage("claude-sdk", version, () => ({ claude: realClaude(version) }));
