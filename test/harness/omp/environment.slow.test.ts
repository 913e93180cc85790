import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { omp } from "../../../src/harness/omp/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeEnvironment, RPC_GATEWAYS } from "../environment.ts";
import { realOmp } from "./real.ts";

describeEnvironment(omp, () => new Scratch({ omp: realOmp() }), RPC_GATEWAYS);

test("the version probe leaves nothing in HOME", async () => {
  using box = new Scratch({ omp: realOmp() });
  box.forgetVersions();
  const { json } = await box.prose(["cli", "harness", "list", "--json"], {
    env: { XDG_CACHE_HOME: box.workspace },
  });
  expect(json.harnesses).toContainEqual(
    expect.objectContaining({ id: "omp", availability: "available" }),
  );
  expect(readdirSync(box.home)).toEqual([]);
});
