import { type AuthState, logIn, logOut, readAuthState } from "../../../service/account.ts";
import { KEY_VARIABLE } from "../../../service/credential.ts";
import { serviceGroup } from "./service-command.ts";

function describe({ authenticated, credentialSource, identity }: AuthState): string {
  if (!authenticated) return `Not logged in. Run \`prose cli auth login\`, or set ${KEY_VARIABLE}.`;
  const login = identity ? ` as ${identity.login}` : "";
  const organization = identity?.organization ? ` (${identity.organization})` : "";
  const place = credentialSource === "store" ? "this machine's key store" : KEY_VARIABLE;
  return `Logged in${login}${organization}. The key is in ${place}.`;
}

export const auth = serviceGroup("Log in to the hosted service, or out of it", {
  login: {
    description: "Log in through GitHub, and keep the key in this machine's key store",
    async run({ client, report }) {
      const state = await logIn(client, (uri, code) =>
        report.note(`Open ${uri} and enter the code ${code}`),
      );
      return report.succeed(state, [describe(state)]);
    },
  },
  status: {
    description: "Show which key is in use, and whose it is",
    async run({ client, report }) {
      const state = await readAuthState(client);
      return report.succeed(state, [describe(state)]);
    },
  },
  logout: {
    description: "Remove the stored key, without revoking it",
    async run({ client, report }) {
      const lines = ["Logged out. The key is no longer stored here, but is not revoked."];
      return report.succeed(await logOut(client), lines);
    },
  },
});
