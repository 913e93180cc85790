// Fills in the `${VAR}` and `${VAR:-default}` of a server, from the runner's own environment.

import { resolve } from "node:path";
import type { McpServer } from "../contract/attachments.ts";
import type { RunnerError } from "../contract/errors.ts";
import type { Environment } from "../contract/runner.ts";
import type { Settings } from "../contract/setting.ts";
import { httpUrl } from "../contract/setting-kinds.ts";
import { shared } from "../contract/settings.ts";
import type { Payer } from "../harness/auth/profile.ts";
import { chooseDirectRoute } from "../harness/auth/route.ts";
import { realDirectory } from "../platform/paths.ts";
import { findSecrets } from "../secrets/find-secrets.ts";
import { listNamedValues, type NamedValue, pickSecrets } from "../secrets/mcp-servers.ts";
import { Redactor } from "../secrets/redaction.ts";

/** It takes an unclosed default too: to fail there, and try again at each later one, is quadratic. */
const REFERENCE = /\$\{(?:env:)?(input:[\w-]+|[A-Za-z_]\w*)(?::-([^}]*)\}?|\})/g;

export interface Surroundings {
  settings: Settings;
  env: Environment;
  cwd: string;
}

/** A server's name, type and tool lists are texts too, but can hold no reference. */
function mapTexts(server: McpServer, convert: (text: string) => string): McpServer {
  return JSON.parse(JSON.stringify(server), (_, value) =>
    typeof value === "string" ? convert(value) : value,
  );
}

/** Throws for a variable that is not set, and for one that would hand a server the provider's key. */
export function expandServers(
  written: readonly McpServer[],
  { settings, env: own, cwd }: Surroundings,
  payer: Payer,
): { servers: McpServer[]; secrets: string[] } {
  // Claude Code and editors define these two.
  const env: Environment = { ...own, CLAUDE_PROJECT_DIR: cwd, workspaceFolder: cwd };
  const { variables } = chooseDirectRoute(payer, settings, env);
  const keys = Object.entries(variables).filter((pair) => findSecrets(...pair).length > 0);
  const keyHider = new Redactor(keys.map(([, key]) => key));
  const lookedUp: NamedValue[] = [];
  const servers = written.map((server) => {
    const reject = (complaint: string, action: string): RunnerError =>
      settings.reject(shared.mcpConfig, `The MCP server ${server.name} ${complaint}.`, action);
    const refuseKey = (how: string): RunnerError =>
      reject(
        `would get the provider's key${how}`,
        "Give the server a key of its own, in another variable.",
      );
    const lookUp = (reference: string, name: string, fallback?: string): string => {
      if (!reference.endsWith("}"))
        throw reject(`has \${${name}:- with no closing brace`, `Write \${${name}:-DEFAULT}.`);
      if (keys.some(([key]) => key === name)) throw refuseKey(`, from \${${name}}`);
      if (name.startsWith("input:"))
        throw reject(`asks for \${${name}}, and nobody is there`, "Use a variable in its place.");
      const value = Object.hasOwn(env, name) ? env[name] || (fallback ?? env[name]) : fallback;
      if (value === undefined)
        throw reject(
          `needs \${${name}}, which is not set`,
          `Set it, or write \${${name}:-DEFAULT}.`,
        );
      lookedUp.push([name, value]);
      return value;
    };
    const expanded = mapTexts(server, (text) => {
      const filled = text.replace(REFERENCE, lookUp);
      if (keyHider.label(filled) !== filled) throw refuseKey("");
      return filled;
    });
    if (expanded.type === "stdio" && expanded.cwd && !realDirectory(resolve(cwd, expanded.cwd)))
      throw reject("has a cwd that is not a directory", `Give its path from ${cwd}.`);
    if (expanded.type !== "stdio" && !httpUrl.schema().safeParse(expanded.url).success)
      throw reject(
        `must have ${httpUrl.expected}`,
        "Correct its url, and put any credential in headers.",
      );
    return expanded;
  });
  return {
    servers,
    secrets: [...lookedUp, ...servers.flatMap(listNamedValues)].flatMap(pickSecrets),
  };
}
