import { expect, test } from "bun:test";
import { codex } from "../../../src/harness/codex/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeContainment } from "../containment.ts";
import { describeMetering } from "../metering.ts";
import { delegate, WRITABLE } from "./calls.ts";
import { codexRig, realCodex } from "./real.ts";
import { CODEX_VERSIONS } from "./versions.ts";

for (const version of CODEX_VERSIONS) {
  const install = () => new Scratch({ codex: realCodex(version) });
  describeMetering(`Codex ${version}`, codex, install);
  describeContainment(`Codex ${version}`, codex, install, {
    unconfined: ["--permission-mode", "danger-full-access"],
  });
}

test.each(CODEX_VERSIONS)(
  "the meter counts the subagent that Codex %s leaves out",
  async (version) => {
    using rig = codexRig(delegate([{ shell: "true" }]), version);
    const direct = (await rig.run(WRITABLE)).result.usage.totalTokens;
    const served = 1050 * rig.model.requests.length;
    const metered = (await rig.run([...WRITABLE, "--meter"])).result.usage.totalTokens;
    expect(direct).toBeLessThan(served);
    expect(metered).toBe(1050 * rig.model.requests.length - served);
  },
);
