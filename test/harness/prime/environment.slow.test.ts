import { prime } from "../../../src/harness/prime/index.ts";
import { testIf } from "../../support/needs.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeEnvironment, RPC_GATEWAYS } from "../environment.ts";
import { installPrime, realPrime } from "./stand-in.ts";

function install() {
  const box = new Scratch();
  installPrime(box);
  return box;
}

// The stand-in could show only our own guess at what Prime sends.
if (realPrime) describeEnvironment(prime, install, RPC_GATEWAYS);
else testIf(false, "needs prime-agent")("the environment of prime", () => {});
