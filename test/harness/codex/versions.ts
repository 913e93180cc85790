import { version as OLDEST } from "./pins/0.149.0/package.json";
import { version as NEWEST } from "./pins/0.177.4/package.json";

export const CODEX_VERSIONS = [OLDEST, NEWEST];
