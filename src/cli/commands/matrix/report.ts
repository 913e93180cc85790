// `cli matrix report`: reads results directories, and writes the report files into one.
import { resolve } from "node:path";
import { blameDirectory, listOutputPaths, lockDirectory } from "../../../matrix/directory.ts";
import { collectResults } from "../../../matrix/report/collect.ts";
import { checkStandards } from "../../../matrix/report/grid.ts";
import { type Published, publish } from "../../../matrix/report/publish.ts";
import { followLinks } from "../../../platform/paths.ts";
import { type Call, type Command, pathOption, positional } from "../../command.ts";
import { refuseLinkedOutputs } from "../../output-paths.ts";
import { printReport, readStandards, STANDARD_OPTIONS } from "./reporting.ts";

async function merge(call: Call): Promise<Published> {
  const named = call.optional("out") || call.required("dir");
  refuseLinkedOutputs(listOutputPaths(named), call.context.env);
  const out = followLinks(resolve(named));
  try {
    const standards = readStandards(call);
    using results = collectResults(call.all("dir"));
    checkStandards(
      standards,
      results.pairs.map(({ cell }) => cell),
      results.untilPass,
    );
    using _ = lockDirectory(out);
    return await publish(results, out, standards);
  } catch (error) {
    throw blameDirectory(error);
  }
}

export const matrixReport: Command = {
  meta: { description: "Merge results directories into one report, and name what is missing" },
  args: {
    dir: positional("One or more results directories", { path: "dir", multiple: true }),
    out: pathOption("dir", "Where to write the report files (default: the first DIR)"),
    ...STANDARD_OPTIONS,
  },
  examples: ["prose cli matrix report results", "prose cli matrix report shard-* --out merged"],
  run: async (call) => printReport(await merge(call), call.context),
};
