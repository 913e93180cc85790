import { codex } from "../../../src/harness/codex/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeContainment } from "../containment.ts";
import { describeMetering } from "../metering.ts";
import { realCodex } from "./real.ts";
import { CODEX_VERSIONS } from "./versions.ts";

for (const version of CODEX_VERSIONS) {
  const install = () => new Scratch({ codex: realCodex(version) });
  describeMetering(`Codex ${version}`, codex, install);
  describeContainment(`Codex ${version}`, codex, install, {
    unconfined: ["--permission-mode", "danger-full-access"],
  });
}
