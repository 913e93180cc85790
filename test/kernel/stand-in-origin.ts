// The kernel origin on loopback, behind an HTTPS proxy, so that the public binary needs no switch.

import { sha256 } from "../../src/platform/digest.ts";
import { startProxy } from "../support/listeners.ts";
import { makeCertificates } from "../support/test-ca.ts";

export const RELEASE = "/releases/0.4.6-rc.1/core";
export const RELEASE_ADDRESS = `https://pkg.prose.md${RELEASE}/`;

export interface Published {
  kernel?: string | Uint8Array;
  /** The rest of the release, by path. A script is listed as executable. */
  files?: Record<string, string>;
  /** More of the inventory, or wrong entries for it. */
  listed?: Record<string, object>;
  descriptor?: object;
  inventory?: object;
  /** By path, in place of the honest reply. */
  replies?: Record<string, () => Response | Promise<Response>>;
}

export const redirect =
  (location: string, status = 302) =>
  () =>
    new Response(null, { status, headers: { location } });

function repliesFor({ kernel = "# Published é\n", files = {}, ...wrong }: Published) {
  const listed = Object.entries(files).map(([path, text]) => [
    path,
    { mode: text.startsWith("#!") ? "100755" : "100644", sha256: sha256(text) },
  ]);
  const served = Object.entries(files).map(([path, text]) => [
    `${RELEASE}/${path}`,
    () => new Response(text),
  ]);
  const inventory = JSON.stringify({
    "README.md": { mode: "100644", sha256: sha256(kernel), ...wrong.inventory },
    ...Object.fromEntries(listed),
    ...wrong.listed,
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
    ...Object.fromEntries(served),
    ...wrong.replies,
  };
}

export async function startOrigin(directory: string, published: Published = {}) {
  const { caFile, tls } = makeCertificates(directory, ["pkg.prose.md"]);
  let replies = repliesFor(published);
  const requests: string[] = [];
  const origin = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    tls,
    fetch({ url, headers }) {
      requests.push(`${url} ${headers.get("user-agent")}`);
      return (
        replies[decodeURIComponent(new URL(url).pathname)]?.() ??
        new Response(null, { status: 404 })
      );
    },
  });
  const proxy = await startProxy(origin.port);
  return {
    requests,
    publish(next: Published) {
      replies = repliesFor(next);
    },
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
