// The peer's whole job: one Codex turn, with each event printed as JSON.
import { Codex } from "@openai/codex-sdk";

const thread = new Codex({ codexPathOverride: process.argv[2] }).startThread();
const { events } = await thread.runStreamed("run task.md");
for await (const event of events) console.log(JSON.stringify(event));
