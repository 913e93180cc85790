import { omp } from "../../../src/harness/omp/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeEndings } from "../endings.ts";
import { realOmp } from "./real.ts";

describeEndings(omp, () => new Scratch({ omp: realOmp() }), { wire: "chat" });
