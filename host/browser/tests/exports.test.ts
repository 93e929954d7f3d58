// What a driver's Worker makes of the engine's requests. It needs no browser.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { adapted } from "../src/workers/adapter";
import { payloadOf } from "../src/workers/channel";
import { DriverExports } from "../src/workers/exports";
import { driverCapabilities, importsWith } from "../src/workers/imports";
import { transpile } from "../src/workers/transpile";

interface Glue {
  instantiate: (core: (name: string) => unknown, imports: object) => Promise<Record<string, unknown>>;
}

const COMPONENTS = process.env.CAISSON_COMPONENTS ?? "../../target/components";

const document = (value: unknown) => ({ json: JSON.stringify(value), unknown: [], secret: [] });

async function start(component: string, config: unknown): Promise<DriverExports> {
  const { files } = await transpile(readFileSync(join(COMPONENTS, `${component}.wasm`)));
  const file = (name: string) => Buffer.from(files.get(name) ?? []);
  const glue = (await import(`data:text/javascript;base64,${file("component.js").toString("base64")}`)) as Glue;
  const { imports } = importsWith(driverCapabilities({ read: [], write: [] }));
  const driver = new DriverExports(await glue.instantiate((name) => WebAssembly.compile(file(name)), imports));
  driver.resources().configure(document(config));
  return driver;
}

test("a catalog is listed and described, and its types are restored for a diff", async () => {
  const driver = await start("catalog", { folder: "shelves", types: 101 });
  const first = driver.serve({ tag: "list-types" }).val as { types: unknown[]; next: string };
  const second = driver.serve({ tag: "list-types", val: first.next }).val as { types: unknown[] };
  assert.deepEqual([first.types.length, second.types.length], [100, 1]);
  assert.deepEqual(driver.serve({ tag: "describe-type", val: "t101" }), { tag: "entry", val: undefined });

  const { definition } = driver.serve({ tag: "describe-type", val: "t7" }).val as { definition: string };
  const comparison = { typeName: "t7", config: document({ name: "a" }) };
  assert.throws(() => driver.serve({ tag: "diff", val: comparison }));
  const difference = driver.serve({ tag: "diff", val: { ...comparison, definition } }).val as { identity?: string };
  assert.equal(difference.identity, "a");
  assert.throws(() => driver.serve({ tag: "diff", val: { ...comparison, definition, config: document({}) } }));
});

test("a driver of contract 0.1 gets the fields that 0.2 added", async () => {
  const driver = await start("compatibility_0_1_0", {});
  const [echo] = driver.resources().describe().types as { name: string; idScope?: unknown }[];
  assert.deepEqual([echo?.name, echo?.idScope], ["echo", { tag: "unstated" }]);
  assert.throws(() => driver.serve({ tag: "list-types" }), /does not export `catalog`/);

  const refuse = () => {
    throw Object.assign(new Error("refused"), { payload: { kind: "invalid" } });
  };
  assert.throws(
    () => adapted({ ...driver.resources(), configure: refuse }).configure({}),
    (error) => JSON.stringify(payloadOf(error)) === '{"kind":"invalid","effect":{"tag":"unknown"}}',
  );
});
