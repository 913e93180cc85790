import { test } from "bun:test";
import { prime } from "../../../src/harness/prime/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeContainment } from "../containment.ts";
import { describeMetering } from "../metering.ts";
import { describeSameRequests } from "../same-requests.ts";
import { installPrime, realPrime } from "./stand-in.ts";

function install() {
  const box = new Scratch();
  installPrime(box);
  return box;
}

describeMetering("Prime", prime, install);
if (realPrime) describeContainment("Prime", prime, install);
else test.skip("Prime and --sandbox (skipped: needs prime-agent)", () => {});

describeSameRequests("Prime", prime, install, {
  "a gateway": { settings: { provider_url: "https://gateway.example" } },
});
