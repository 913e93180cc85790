import { ensureBuilt } from "../../../build/test/binaries.ts";

export const PROSE_DEV = ensureBuilt("prose-dev");
