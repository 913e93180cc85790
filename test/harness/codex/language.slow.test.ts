import { describeLanguage } from "../../e2e/language.ts";
import { version } from "./pins/0.149.0/package.json";
import { realCodex } from "./real.ts";

describeLanguage("codex-sdk", version, () => ({ codex: realCodex(version) }));
