// Installs and builds what a demo or a benchmark imports.
import { script } from "./script.ts";
import { meetNeeds } from "./test/needs.ts";

await script("Usage: bun build/prepare.ts FILE...", () => meetNeeds(process.argv.slice(2)));
