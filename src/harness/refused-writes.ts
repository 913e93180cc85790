import type { Warning } from "../contract/result.ts";

export function warnOfRefusedWrites(harness: string, writingMode: string): Warning {
  const message = `No permission mode is set, so ${harness} will be refused writes. --permission-mode ${writingMode} allows them.`;
  return { code: "WRITES_REFUSED", message };
}
