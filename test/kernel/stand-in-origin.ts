// The kernel origin on loopback, behind an HTTPS proxy, so that the public binary needs no switch.

import { sha256 } from "../../src/platform/digest.ts";
import { startProxy } from "../support/listeners.ts";
import { makeCertificates } from "../support/test-ca.ts";

export const RELEASE = "/releases/0.4.6-rc.1/core";

export interface Published {
  kernel?: string | Uint8Array;
  descriptor?: object;
  inventory?: object;
  /** By path, in place of the honest reply. */
  replies?: Record<string, () => Response | Promise<Response>>;
}

export const redirect =
  (location: string, status = 302) =>
  () =>
    new Response(null, { status, headers: { location } });

function repliesFor({ kernel = "# Published é\n", ...wrong }: Published) {
  const inventory = JSON.stringify({
    "README.md": { mode: "100644", sha256: sha256(kernel), ...wrong.inventory },
  });
  const descriptor = {
    identity: "openprose/core",
    release: "0.4.6-rc.1",
    exports: { entry: "README.md" },
    inventory: `${RELEASE.slice(1)}/inventory.json`,
    inventory_sha256: sha256(inventory),
    source: { commit: "a".repeat(40) },
    extra: true,
    ...wrong.descriptor,
  };
  return {
    "/kernel.md": redirect(`${RELEASE}/README.md`),
    [`${RELEASE}/descriptor.json`]: () => Response.json(descriptor),
    [`${RELEASE}/inventory.json`]: () => new Response(inventory),
    [`${RELEASE}/README.md`]: () => new Response(kernel),
    ...wrong.replies,
  };
}

export async function startOrigin(directory: string, published: Published = {}) {
  const { caFile, tls } = makeCertificates(directory, ["pkg.prose.md"]);
  const replies = repliesFor(published);
  const requests: string[] = [];
  const origin = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    tls,
    fetch({ url, headers }) {
      requests.push(`${url} ${headers.get("user-agent")}`);
      return replies[new URL(url).pathname]();
    },
  });
  const proxy = await startProxy(origin.port);
  return {
    requests,
    env: {
      HTTPS_PROXY: proxy.url,
      NODE_EXTRA_CA_CERTS: caFile,
      PROSE_KERNEL: undefined,
    },
    [Symbol.dispose]() {
      origin.stop(true);
      proxy[Symbol.dispose]();
    },
  };
}
