// Only code that runs from source evaluates this. In a binary, build/compile.ts replaces the
// module with the value for the image that was chosen and verified at build time.
import { join } from "node:path";
import { readImage } from "./image/directory.ts";
import { toEmbedding } from "./image/embedding.ts";

export default toEmbedding(readImage(join(import.meta.dir, "images/echo-v0")));
