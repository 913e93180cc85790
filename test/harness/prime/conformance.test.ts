import { prime } from "../../../src/harness/prime/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeConformance } from "../conformance.ts";
import { installPrime, realPrime } from "./stand-in.ts";

function install() {
  const box = new Scratch();
  installPrime(box);
  return box;
}

describeConformance(prime, install, realPrime ? "prime" : "the stand-in for prime");
