import type { Explanation } from "../contract/reports.ts";
import { general } from "../contract/settings.ts";
import type { Configuration } from "./load-configuration.ts";

/** Reported even when nothing sets them. */
const BASE_ROWS = [
  general.harness,
  general.transport,
  general.model,
  general.timeout,
  general.output,
  general.color,
  general.verbose,
  general.authProfile,
];

function toCamelCase(key: string): string {
  return key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

/** Every setting in effect, and where it came from. */
export function explain(configuration: Configuration): Explanation {
  const { cwd, projectConfigPath, userConfigPath, settings } = configuration;
  const values: Explanation["values"] = {};
  for (const row of BASE_ROWS) {
    values[toCamelCase(row.key)] = {
      value: settings.get<unknown>(row) ?? null,
      source: settings.source(row),
    };
  }
  for (const { key, value, source } of settings.given.values()) {
    if (key !== general.cwd.key && key !== general.dryRun.key) {
      values[toCamelCase(key)] = { value, source };
    }
  }
  const cwdSource = settings.given.get(general.cwd.key)?.source;
  return {
    schema: "openprose.configuration-explanation/1",
    cwd: { value: cwd, source: cwdSource ?? { kind: "default", location: "process cwd" } },
    projectConfigPath,
    userConfigPath,
    values,
  };
}
