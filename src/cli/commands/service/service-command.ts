// The shape of a hosted-service command: a Command that also gets a client and a Report.
import { Client } from "../../../service/client.ts";
import type { Call, Command } from "../../command.ts";
import { Report } from "./report.ts";

export interface ServiceCall {
  call: Call;
  client: Client;
  report: Report;
}

export interface ServiceCommand extends Pick<Command, "args" | "examples"> {
  description: string;
  /** Returns the exit code. */
  run(service: ServiceCall): Promise<number>;
}

function toCommand({ description, run, ...help }: ServiceCommand): Command {
  return {
    meta: { description },
    ...help,
    run(call) {
      const { context, path } = call;
      const client = new Client(context.env, context.interrupts.stop);
      return run({ call, client, report: new Report(context, path) });
    },
  };
}

/** Commands whose every failure, a mistyped option too, comes in the service's envelope. */
export function serviceGroup(
  description: string,
  commands: Record<string, ServiceCommand>,
): Command {
  const loaders = Object.entries(commands).map(([name, command]) => [
    name,
    async () => toCommand(command),
  ]);
  return {
    meta: { description },
    subCommands: Object.fromEntries(loaders),
    fail: (problem, path, context) => new Report(context, path).fail(problem),
  };
}
