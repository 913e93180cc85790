import { prime } from "../../../src/harness/prime/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeEndings, FULL_REPLY, ROWS } from "../endings.ts";
import { installPrime, realPrime } from "./stand-in.ts";

function install() {
  const box = new Scratch();
  installPrime(box);
  return box;
}

describeEndings(prime, install, {
  wire: "chat",
  rows: [...ROWS, FULL_REPLY],
  name: realPrime ? "prime" : "the stand-in for prime",
});
