// `cli auth`, `service`, `model` and `wallet`: the hosted account, and what it can use.
import * as z from "zod/mini";
import { invocationError, RunnerError } from "../../../contract/errors.ts";
import { alignColumns } from "../../../output/text.ts";
import { unlessAborted } from "../../../platform/clock.ts";
import { canonicalJson } from "../../../platform/digest.ts";
import { orAbsent } from "../../../platform/lenient-fields.ts";
import { PREMIUM, readBalance, readHealth, readModels } from "../../../service/catalog.ts";
import type { Client } from "../../../service/client.ts";
import { type Credential, KEY, KEY_VARIABLE } from "../../../service/endpoint.ts";
import { isRefusal, line, optionalLine, shaped } from "../../../service/protocol.ts";
import { type Report, serviceGroup } from "./service-command.ts";

const SLOW_DOWN_SECONDS = 5;
const LONGEST_INTERVAL_SECONDS = 30;
const LONGEST_LOGIN_SECONDS = 900;
const MOST_POLLS = 180;
/** The statuses of the models that `model list` leaves out. */
const UNLISTED = ["deprecated", "hidden"];

const LOGGED_OUT = { authenticated: false, credentialSource: "none" };
const DEVICE_REQUEST = { kind: "account", method: "POST", anonymous: true } as const;

const grantSchema = z.object({
  device_code: z.string().check(z.minLength(1)),
  user_code: shaped(/^[A-Z0-9-]{1,32}$/),
  // The user is sent nowhere else, whatever the reply says.
  verification_uri: z.literal("https://github.com/login/device"),
  expires_in: z.int().check(z.gte(1), z.lte(LONGEST_LOGIN_SECONDS)),
  interval: z.int().check(z.gte(1), z.lte(LONGEST_INTERVAL_SECONDS)),
});

const pollSchema = z.discriminatedUnion("status", [
  z.object({ status: z.enum(["pending", "slow_down"]) }),
  z.object({ status: z.literal("complete"), api_key: shaped(KEY) }),
  z.object({ status: z.literal("error"), error: orAbsent(z.string()) }),
]);

const organizationsSchema = z.object({
  organizations: z.array(z.object({ slug: line, default: orAbsent(z.boolean()) })),
  login: optionalLine,
});

function refuseWhileVariableIsSet({ env }: Client): void {
  if (!env[KEY_VARIABLE]) return;
  throw invocationError(
    `${KEY_VARIABLE} is set, and is used whatever the key store holds.`,
    `Unset ${KEY_VARIABLE} first.`,
  );
}

async function awaitKey(client: Client, grant: z.infer<typeof grantSchema>): Promise<string> {
  const body = canonicalJson({ device_code: grant.device_code });
  const request = { ...DEVICE_REQUEST, path: ["auth", "device", "poll"], body };
  const deadline = performance.now() + grant.expires_in * 1000;
  let { interval } = grant;
  for (let polls = 0; polls < MOST_POLLS; polls++) {
    if (performance.now() + interval * 1000 >= deadline) break;
    // An interrupt cuts the sleep short, and the poll then reports it.
    await unlessAborted(client.interrupt, Bun.sleep(interval * 1000));
    const answer = await client.json(request, pollSchema).catch((error) => {
      if (!isRefusal(error, 400)) throw error;
      return { status: "error", error: error.body.error } as const;
    });
    if (answer.status === "complete") return answer.api_key;
    if (answer.status === "error") {
      const expired = answer.error === "expired_token";
      throw new RunnerError(expired ? "DEVICE_AUTH_EXPIRED" : "DEVICE_AUTH_FAILED");
    }
    if (answer.status === "slow_down") {
      interval = Math.min(interval + SLOW_DOWN_SECONDS, LONGEST_INTERVAL_SECONDS);
    }
  }
  throw new RunnerError("DEVICE_AUTH_EXPIRED");
}

function reportLogin(
  report: Report,
  source: Credential["source"],
  identity?: { login: string; organization: string | null },
): number {
  const login = identity ? ` as ${identity.login}` : "";
  const organization = identity?.organization ? ` (${identity.organization})` : "";
  const place = source === "store" ? "this machine's key store" : KEY_VARIABLE;
  const lines = [`Logged in${login}${organization}. The key is in ${place}.`];
  return report.succeed({ authenticated: true, credentialSource: source, identity }, lines);
}

export const auth = serviceGroup("Log in to the hosted service, or out of it", {
  login: {
    description: "Log in through GitHub, and keep the key in this machine's key store",
    async run({ client, report }) {
      refuseWhileVariableIsSet(client);
      // Reading fails early if the key store is unusable, before the user approves a login.
      await client.readStoredKey();
      const grant = await client.json({ ...DEVICE_REQUEST, path: ["auth", "device"] }, grantSchema);
      report.note(`Open ${grant.verification_uri} and enter the code ${grant.user_code}`);
      await client.storeKey(await awaitKey(client, grant));
      return reportLogin(report, "store");
    },
  },
  status: {
    description: "Show which key is in use, and whose it is",
    async run({ client, report }) {
      const credential = await client.findCredential();
      const advice = `Not logged in. Run \`prose cli auth login\`, or set ${KEY_VARIABLE}.`;
      if (!credential) return report.succeed(LOGGED_OUT, [advice]);
      const request = { kind: "account", path: ["organizations"] } as const;
      const { organizations, login } = await client.json(request, organizationsSchema);
      const organization = organizations.find((one) => one.default)?.slug ?? null;
      return reportLogin(report, credential.source, login ? { login, organization } : undefined);
    },
  },
  logout: {
    description: "Remove the stored key, without revoking it",
    async run({ client, report }) {
      refuseWhileVariableIsSet(client);
      await client.storeKey(null);
      const lines = ["Logged out. The key is no longer stored here, but is not revoked."];
      return report.succeed(LOGGED_OUT, lines);
    },
  },
});

export const service = serviceGroup("Check the hosted service", {
  status: {
    description: "Show whether the service is up, and what it offers; needs no key",
    async run({ client, report }) {
      const { status, models, default_model, ...health } = await readHealth(client);
      const environments = health.environments?.available ?? [];
      const lines = alignColumns([
        ["Status", status],
        ["Models", models.join(", ")],
        ["Default model", default_model],
        ["Environments", environments.join(", ")],
      ]);
      return report.succeed({ status, models, default_model, environments }, lines);
    },
  },
});

export const model = serviceGroup("See the hosted service's models", {
  list: {
    description: "List the models that a hosted run can use",
    async run({ client, report }) {
      const { models, default_model, catalog: all } = await readModels(client);
      const catalog = all?.filter(({ status }) => !UNLISTED.includes(status));
      const rows = [...new Set([...models, ...(catalog ?? []).map(({ id }) => id)])].map((id) => {
        const entry = catalog?.find((one) => one.id === id);
        const premium = entry?.status === PREMIUM ? "premium" : "";
        return [id, id === default_model ? "default" : premium, entry?.summary ?? ""];
      });
      const result = { models, default_model, catalog };
      return report.list("models", result, alignColumns(rows));
    },
  },
});

export const wallet = serviceGroup("See the wallet that pays for hosted runs", {
  balance: {
    description: "Show what is available, and what runs have reserved",
    async run({ client, report }) {
      const balance = await readBalance(client);
      const lines = alignColumns([
        ["Available", `$${balance.available_dollars}`],
        ["Reserved", `$${balance.reserved_dollars}`],
        ["Posted", `$${balance.posted_dollars}`],
      ]);
      return report.succeed({ balance }, lines);
    },
  },
});
