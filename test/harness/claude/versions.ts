import { version as OLDEST } from "./pins/2.1.243/package.json";
import { version as NEWEST } from "./pins/2.1.358/package.json";

export const CLAUDE_VERSIONS = [OLDEST, NEWEST];
