// The `cli run` group, and its commands for runs that have ended: list, show and download.
import { resolve } from "node:path";
import { invocationError } from "../../../contract/errors.ts";
import { integer, matching } from "../../../contract/setting-kinds.ts";
import { stdout } from "../../../output/sink.ts";
import { alignColumns, escapeControls, pluralize } from "../../../output/text.ts";
import { proseCommand } from "../../../platform/shell-words.ts";
import { listRuns, type RunRecord, type RunSummary, readRecord } from "../../../service/records.ts";
import * as files from "../../../service/run-files.ts";
import { option, pathOption } from "../../command.ts";
import { refuseLinkedOutputs } from "../../output-paths.ts";
import {
  cancel,
  formatPrice,
  idOrLatestArg,
  input,
  readRunIdOrLatest,
  watch,
} from "./run-control.ts";
import { quote, submit } from "./run-submit.ts";
import { type ServiceCommand, serviceGroup } from "./service-command.ts";

const DEFAULT_PAGE = 20;
const LARGEST_PAGE = 200;

const nonEmpty = matching("TEXT", "given a value", /./s);

function describeStatus({ cancelled, status }: RunSummary): string {
  return cancelled ? "cancelled" : status;
}

const list: ServiceCommand = {
  description: "List the runs that have ended, newest first",
  args: {
    limit: option("N", `How many, up to ${LARGEST_PAGE} (default: ${DEFAULT_PAGE})`),
    before: option("CURSOR", "Go on from an earlier page's nextBefore"),
  },
  async run({ call, client, report }) {
    const limit = call.read("limit", integer(1, LARGEST_PAGE)) ?? DEFAULT_PAGE;
    const page = await listRuns(client, limit, call.read("before", nonEmpty));
    const rows = page.runs.map((run) => [
      run.run_id,
      run.created_at,
      describeStatus(run),
      run.model,
      formatPrice(run.price_cents),
    ]);
    const heading = ["RUN", "CREATED", "STATUS", "MODEL", "PRICE"];
    const lines = rows.length > 0 ? alignColumns([heading, ...rows]) : ["No runs."];
    if (page.nextBefore) {
      const options = [`--limit=${limit}`, `--before=${page.nextBefore}`];
      lines.push(`More: ${proseCommand(report.offer("cli", "run", "list", ...options))}`);
    }
    return report.list("runs", page, lines);
  },
};

function describeRecord(run: RunRecord): string[] {
  const { usage, repositories = [] } = run;
  const rows = [
    ["Run", run.run_id],
    ["Created", run.created_at],
    ["Status", describeStatus(run)],
    ["Error", run.error ?? ""],
    ["Model", run.model],
    ["Environment", run.environment ?? ""],
    ["Program", run.program_ref ?? ""],
    ["Price", formatPrice(run.price_cents)],
    ["Billing", run.billing_status ?? ""],
    ["Tokens", usage ? `${usage.input_tokens} in, ${usage.output_tokens} out` : ""],
    ...repositories.map(({ owner, name }) => ["Repository", `${owner}/${name}`]),
    ...run.files.map((path) => ["File", path]),
  ];
  return alignColumns(rows.filter(([, value]) => value !== ""));
}

const show: ServiceCommand = {
  description: "Show the record of a run that has ended, or one of its files",
  args: {
    run: idOrLatestArg,
    file: option("PATH", "Print this file of the run"),
    "output-file": pathOption("file", "Save --file here instead; it must not exist"),
  },
  async run(service) {
    const { call, client, report } = service;
    const [path, target] = [call.read("file", nonEmpty), call.read("output-file", nonEmpty)];
    if (target && !path) throw call.reject("--output-file needs --file.");
    if (target) {
      refuseLinkedOutputs([target], call.context.env);
      files.checkIsNew(target);
    }
    const runId = await readRunIdOrLatest(service);
    const run = await readRecord(client, runId);
    if (!path) return report.succeed({ runId, run }, describeRecord(run));

    const remote = files.requireListedFile(run, path);
    if (target) {
      const file = { ...(await files.saveRunFile(client, remote, target)), written: true };
      return report.succeed({ ...remote, file }, [`Saved ${target} (${file.bytes} bytes).`]);
    }
    const file = await files.readRunFile(client, remote);
    if (report.mode === "human") {
      if (file.content === undefined)
        throw invocationError(`${path} is not plain text.`, files.SAVE_INSTEAD);
      report.label();
      stdout.write(escapeControls(file.content));
    }
    return report.succeed({ ...remote, file: { ...file, written: false } }, []);
  },
};

const download: ServiceCommand = {
  description: "Save all the files of a run in a new directory",
  args: {
    run: idOrLatestArg,
    "output-dir": pathOption("dir", "It must not exist (default: the run's id)"),
  },
  async run(service) {
    const { call, client, report } = service;
    const directory = call.read("output-dir", nonEmpty);
    if (directory) refuseLinkedOutputs([resolve(directory)], call.context.env);
    const runId = await readRunIdOrLatest(service);
    const result = await files.downloadRun(client, runId, directory ?? `./${runId}`);
    const { fileCount, totalBytes, outputDir } = result;
    const count = pluralize(fileCount, "file");
    return report.succeed(result, [`Saved ${count} (${totalBytes} bytes) in ${outputDir}`]);
  },
};

export const run = serviceGroup("Start, follow and fetch runs on the hosted service", {
  quote,
  submit,
  watch,
  input,
  cancel,
  list,
  show,
  status: { ...show, description: "Another name for `show`" },
  download,
});
