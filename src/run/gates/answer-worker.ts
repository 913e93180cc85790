// The thread in which an answer is held to `--answer-schema`. It is an entry point of the build.
import { compileJsonSchema } from "../../platform/json-schema.ts";
import { type AnswerJob, checkAnswer } from "./answer.ts";

declare const self: Worker;

self.onmessage = ({ data: { schema, answer } }: MessageEvent<AnswerJob>): void =>
  self.postMessage(checkAnswer(answer, compileJsonSchema(schema, { verified: true })));
