import { ensureBuilt } from "../../../build/test/binaries.ts";

export const PROSE = ensureBuilt("prose");
export const AGENTS_SDK = `${PROSE}-agents-sdk`;
