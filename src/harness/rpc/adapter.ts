import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Warning } from "../../contract/result.ts";
import type { Adapter, Choice, Launch, LaunchRequest } from "../adapter.ts";
import { checkPayer, chooseModel, type Model } from "./model.ts";

/** The workspace files that a harness reads whatever we pass, and what it does with each. */
type AmbientFiles = Readonly<Record<string, string>>;

function ambientWarnings(cwd: string, files: AmbientFiles): Warning[] {
  return Object.entries(files).flatMap(([name, effect]) => {
    const path = join(cwd, name);
    const message = `${effect} ${path}, and no option turns that off.`;
    return existsSync(path) ? [{ code: "AMBIENT_SETTINGS", message }] : [];
  });
}

export function rpcAdapter(
  plan: (choice: Choice, model: Model, request: LaunchRequest) => Launch,
  ambientFiles: AmbientFiles,
): Adapter {
  return (choice) => {
    const model = chooseModel(choice);
    return {
      warnings: [...checkPayer(model, choice), ...ambientWarnings(choice.cwd, ambientFiles)],
      // A key that is set need not be one for this model, and preflight asks the harness nothing.
      authReadiness: "unknown",
      blocks: () => ({}),
      plan: (request) => plan(choice, model, request),
    };
  };
}
