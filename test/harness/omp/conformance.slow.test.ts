import { omp } from "../../../src/harness/omp/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeConformance } from "../conformance.ts";
import { realOmp } from "./real.ts";

describeConformance(omp, () => new Scratch({ omp: realOmp() }));
