import { prime } from "../../../src/harness/prime/index.ts";
import { testIf } from "../../support/needs.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeEndings } from "../endings.ts";
import { installPrime, realPrime } from "./stand-in.ts";

function install() {
  const box = new Scratch();
  installPrime(box);
  return box;
}

// The stand-in could show only our own guess at how Prime reads a bad reply.
if (realPrime) describeEndings(prime, install, { wire: "chat" });
else testIf(false, "needs prime-agent")("the endings of prime", () => {});
