import { describeLanguage } from "../../e2e/language.ts";
import { realOmp } from "./real.ts";

describeLanguage("omp", "19.9.4", () => ({ omp: realOmp() }));
