// The read-only command groups: the service's health, its models, and the wallet.
import { alignColumns } from "../../../output/text.ts";
import {
  keepAdvertised,
  type Models,
  PREMIUM,
  readHealth,
  readModels,
} from "../../../service/catalog.ts";
import { readBalance } from "../../../service/wallet.ts";
import { serviceGroup } from "./service-command.ts";

function tabulateModels({ models, default_model, catalog = [] }: Models): string[][] {
  return [...new Set([...models, ...catalog.map(({ id }) => id)])].map((id) => {
    const entry = catalog.find((one) => one.id === id);
    const premium = entry?.status === PREMIUM ? "premium" : "";
    return [id, id === default_model ? "default" : premium, entry?.summary ?? ""];
  });
}

export const service = serviceGroup("Check the hosted service", {
  status: {
    description: "Show whether the service is up, and what it offers; needs no key",
    async run({ client, report }) {
      const { status, models, default_model, ...health } = await readHealth(client);
      const environments = health.environments?.available ?? [];
      const lines = alignColumns([
        ["Status", status],
        ["Models", models.join(", ")],
        ["Default model", default_model],
        ["Environments", environments.join(", ")],
      ]);
      return report.succeed({ status, models, default_model, environments }, lines);
    },
  },
});

export const model = serviceGroup("See the hosted service's models", {
  list: {
    description: "List the models that a hosted run can use",
    async run({ client, report }) {
      const models = keepAdvertised(await readModels(client));
      return report.list("models", models, alignColumns(tabulateModels(models)));
    },
  },
});

export const wallet = serviceGroup("See the wallet that pays for hosted runs", {
  balance: {
    description: "Show what is available, and what runs have reserved",
    async run({ client, report }) {
      const balance = await readBalance(client);
      const lines = alignColumns([
        ["Available", `$${balance.available_dollars}`],
        ["Reserved", `$${balance.reserved_dollars}`],
        ["Posted", `$${balance.posted_dollars}`],
      ]);
      return report.succeed({ balance }, lines);
    },
  },
});
