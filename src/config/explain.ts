// The report of `cli config explain`. The doctor and a dry run use it too.
import type { Explanation } from "../contract/reports.ts";
import { general } from "../contract/settings.ts";
import { hideQuery } from "../secrets/find-secrets.ts";
import type { Configuration } from "./load-configuration.ts";

export function toCamelCase(key: string): string {
  return key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

/** Every setting in effect, and where it came from. */
export function explain(configuration: Configuration): Explanation {
  const { cwd, projectConfigPath, userConfigPath, settings } = configuration;
  const values: Explanation["values"] = {};
  const rows = Object.values(general);
  for (const row of rows.filter(({ explained }) => explained === "always")) {
    values[toCamelCase(row.key)] = {
      value: settings.get<unknown>(row) ?? null,
      source: settings.source(row),
    };
  }
  for (const { key, value, source } of settings.given.values()) {
    if (!rows.some((row) => row.key === key && row.explained === "never")) {
      const shown = key === general.providerUrl.key ? hideQuery(String(value)) : value;
      values[toCamelCase(key)] = { value: shown, source };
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
