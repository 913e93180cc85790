import { omp } from "../../../src/harness/omp/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeContainment } from "../containment.ts";
import { describeMetering } from "../metering.ts";
import { realOmp } from "./real.ts";

const install = () => new Scratch({ omp: realOmp() });
describeMetering("OMP", omp, install);
describeContainment("OMP", omp, install);
