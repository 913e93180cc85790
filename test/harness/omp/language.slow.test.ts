import { describeLanguage } from "../../e2e/language.ts";
import { realOmp } from "./real.ts";

describeLanguage("omp", "18.1.16", () => ({ omp: realOmp() }));
