import { expect } from "bun:test";
import { claude } from "../../../src/harness/claude/index.ts";
import { inOrder } from "../../../src/rehearsal/script.ts";
import { startProxy } from "../../support/listeners.ts";
import { sandboxTest } from "../../support/needs.ts";
import { Scratch } from "../../support/scratch.ts";
import { makeCertificates } from "../../support/test-ca.ts";
import { describeContainment } from "../containment.ts";
import { describeMetering } from "../metering.ts";
import { claudeRig, realClaude } from "./real.ts";
import { CLAUDE_VERSIONS } from "./versions.ts";

for (const version of CLAUDE_VERSIONS) {
  const install = () => new Scratch({ claude: realClaude(version) });
  describeMetering(`Claude Code ${version}`, claude, install);
  describeContainment(`Claude Code ${version}`, claude, install);

  sandboxTest(
    `Claude Code ${version} asks Anthropic for as much context and caching from the sandbox`,
    async () => {
      using rig = claudeRig(inOrder({ text: "Done." }), version);
      const { caFile, tls } = makeCertificates(rig.root, ["api.anthropic.com"]);
      const relay = (request: Request) =>
        fetch(rig.model.url + new URL(request.url).pathname, request);
      using anthropic = Bun.serve({ hostname: "127.0.0.1", port: 0, tls, fetch: relay });
      using proxy = await startProxy(anthropic.port);
      const env = {
        PROSE_PROVIDER_URL: undefined,
        HTTPS_PROXY: proxy.url,
        NODE_EXTRA_CA_CERTS: caFile,
      };
      const ask = async (...flags: string[]) => {
        const { exitCode } = await rig.run(
          ["--model=opus", "--strict", "--native-profile=claude-workspace-tools", ...flags],
          { env },
        );
        const { headers, raw, model } = rig.model.requests.at(-1);
        return [
          exitCode,
          model,
          headers["anthropic-beta"].match(/context-1m|prompt-caching[^,]*/g),
          raw.match(/"cache_control":\{.*?\}/g),
        ];
      };
      const direct = await ask();
      expect(direct).toEqual([
        0,
        expect.stringContaining("opus"),
        expect.any(Array),
        expect.any(Array),
      ]);
      expect(await ask("--sandbox")).toEqual(direct);
    },
  );
}
