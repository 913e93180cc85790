// The headers that a gateway or an organisation needs beside the credential.
import type { Warning } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import { chooseKeyHeader, type HeaderSources, type Payer, type Route } from "./profile.ts";

export const ANTHROPIC_HEADERS: HeaderSources = { list: "ANTHROPIC_CUSTOM_HEADERS" };

export const OPENAI_HEADERS: HeaderSources = {
  list: "OPENAI_CUSTOM_HEADERS",
  named: {
    "OpenAI-Organization": ["OPENAI_ORGANIZATION", "OPENAI_ORG_ID"],
    "OpenAI-Project": ["OPENAI_PROJECT", "OPENAI_PROJECT_ID"],
  },
};

const HEADER_LINE = /^([\w!#$%&'*+.^`|~-]+)[ \t]*:[ \t]*([!-~][\t -~]*)$/;

/** The profile's headers that are set, and a warning for each that cannot be sent. */
export function readHeaders(
  payer: Payer,
  env: Environment,
): { headers: Route["headers"]; warnings: Warning[] } {
  const { id, headers: sources } = payer.profile;
  const taken = chooseKeyHeader(payer);
  const headers = new Map<string, string>();
  const warnings: Warning[] = [];
  const add = (source: string, line: string): void => {
    const [, given = "", value] = HEADER_LINE.exec(line.trim()) ?? [];
    const name = given.toLowerCase();
    const ignore = (why: string): void =>
      void warnings.push({ code: "VARIABLE_IGNORED", message: `${source} is not sent: ${why}` });
    if (!value) ignore("a header is one line of ASCII, as in Name: value.");
    else if (name === taken) ignore(`${name} would replace the credential of ${id}.`);
    else if ((headers.get(name) ?? value) !== value) ignore(`${name} already has another value.`);
    else headers.set(name, value);
  };
  for (const [name, variables] of Object.entries(sources?.named ?? {})) {
    for (const variable of variables) {
      if (env[variable]?.trim()) add(variable, `${name}: ${env[variable]}`);
    }
  }
  const lines = sources ? env[sources.list]?.split("\n") : undefined;
  for (const [index, line] of lines?.entries() ?? []) {
    if (line.trim()) add(`Line ${index + 1} of ${sources?.list}`, line);
  }
  return { headers: Object.fromEntries(headers), warnings };
}

/** As the SDKs of Anthropic and OpenAI read them from a variable. Undefined if there are none. */
export function formatHeaders(headers: Route["headers"]): string | undefined {
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  return lines.join("\n") || undefined;
}

/** Puts each header's value in a variable, so that an argument or a file need only name that. */
export function stowHeaders(headers: Route["headers"]): {
  variableByHeader: Record<string, string>;
  env: Record<string, string>;
} {
  const rows = Object.entries(headers).map(([name, value], index) => ({
    name,
    value,
    variable: `OPENPROSE_HEADER_${index + 1}`,
  }));
  return {
    variableByHeader: Object.fromEntries(rows.map(({ name, variable }) => [name, variable])),
    env: Object.fromEntries(rows.map(({ variable, value }) => [variable, value])),
  };
}
