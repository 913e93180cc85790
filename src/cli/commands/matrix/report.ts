import { blameDirectory, lockDirectory, resolveFuturePath } from "../../../matrix/directory.ts";
import { collectResults, openResults } from "../../../matrix/report/collect.ts";
import { type Published, publish } from "../../../matrix/report/publish.ts";
import { pathOption } from "../../arguments.ts";
import type { Command } from "../../command.ts";
import { conclude } from "./conclude.ts";

function merge(directories: readonly string[], out: string): Published {
  try {
    using results = collectResults(
      [...new Set(directories.map(resolveFuturePath))].map(openResults),
    );
    using _ = lockDirectory(out);
    return publish(results, out);
  } catch (error) {
    throw blameDirectory(error);
  }
}

export const matrixReport: Command = {
  meta: { description: "Merge results directories into one report, and name what is missing" },
  args: {
    dir: {
      type: "positional",
      path: "dir",
      multiple: true,
      description: "One or more results directories",
    },
    out: pathOption("dir", "Where to write the report files (default: the first DIR)"),
  },
  examples: ["prose cli matrix report results", "prose cli matrix report shard-* --out merged"],
  run(call) {
    const out = resolveFuturePath(call.optional("out") || call.required("dir"));
    return conclude(merge(call.all("dir"), out), call.context);
  },
};
