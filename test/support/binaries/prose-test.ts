import { ensureBuilt } from "../../../build/test/binaries.ts";

export const PROSE_TEST = ensureBuilt("prose-test");
