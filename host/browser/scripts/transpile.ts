// Turns the built components into ES modules and core modules under `generated/`.

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { transpile } from "../src/workers/transpile";

const DRIVERS = ["aws", "fs", "kubernetes", "openapi", "postgres", "random", "rest", "tls"];
const NAMES = ["simulator", "values", "helm", "kustomize", ...DRIVERS];
const built = process.env.CAISSON_COMPONENTS ?? "../../target/components";

rmSync("generated", { recursive: true, force: true });
for (const name of NAMES) {
  const bytes = readFileSync(join(built, `caisson_${name}.wasm`));
  const { files, exports } = await transpile(bytes);
  const folder = join("generated", name);
  mkdirSync(folder, { recursive: true });
  for (const [file, content] of files) writeFileSync(join(folder, file), content);
  const digest = createHash("sha256").update(bytes).digest("hex");
  writeFileSync(join(folder, "about.json"), JSON.stringify({ digest, exports }));
}
