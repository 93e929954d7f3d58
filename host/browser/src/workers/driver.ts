// The Worker that runs one driver, so that a driver which never returns can be stopped.

import { messageOf, payloadOf, serve } from "./channel";
import { Code, builtIn, type Glue, type Instance } from "./code";
import type { Answer, Call, Grants } from "./contract";
import { DriverExports } from "./exports";
import { driverCapabilities } from "./imports";
import { withCappedMemory } from "./memory";
import type { Transpiled } from "./transpile";

export interface Dropped extends Transpiled {
  digest: string;
}

export type DriverRequest =
  { transpile: Uint8Array } | { take: string | Dropped } | { describe: true } | { calls: Call[] };

interface Running {
  exports: DriverExports;
  output: Instance["output"];
}

/** This is the command line's default. */
const MEMORY_MEBIBYTES = 256;

let code: Code | undefined;
let isBuiltIn = false;
const configured = new Map<string, Running>();

async function dropped({ files, ...about }: Dropped): Promise<Code> {
  const file = (name: string) => new Uint8Array(files.get(name) ?? []);
  const url = URL.createObjectURL(new Blob([file("component.js")], { type: "text/javascript" }));
  const glue = (await import(/* @vite-ignore */ url)) as Glue;
  URL.revokeObjectURL(url);
  return new Code(glue, (name) => WebAssembly.compile(withCappedMemory(file(name), MEMORY_MEBIBYTES)), about);
}

function taken(): Code {
  if (!code) throw new Error("the driver was stopped");
  return code;
}

async function instantiate(grants: Grants): Promise<Running> {
  const { exports, output } = await taken().instantiate(driverCapabilities(grants));
  return { exports: new DriverExports(exports), output };
}

async function answer({ driver, request }: Call): Promise<Answer> {
  const key = JSON.stringify([driver, request.tag === "diff"]);
  let instance = configured.get(key);
  try {
    if (!instance) {
      instance = await instantiate(driver);
      instance.exports.configure(driver.config, request);
      configured.set(key, instance);
    }
    return instance.exports.serve(request);
  } catch (error) {
    const refusal = payloadOf(error);
    if (typeof refusal === "object" && refusal !== null && "kind" in refusal) return { tag: "refused", val: refusal };
    // After a trap an instance cannot be entered again.
    configured.delete(key);
    return {
      tag: "broken",
      val: `driver \`${driver.location}\` crashed: ${instance?.output.text || messageOf(error)}`,
    };
  }
}

// The transpiler streams its own modules, which fails where a static host gives `.wasm` the wrong media type.
WebAssembly.compileStreaming = async (response) => WebAssembly.compile(await (await response).arrayBuffer());

serve(async (request: DriverRequest) => {
  if ("transpile" in request) return (await import("./transpile")).transpile(request.transpile);
  if ("take" in request) {
    isBuiltIn = typeof request.take === "string";
    code = await (typeof request.take === "string" ? builtIn(request.take) : dropped(request.take));
    // Fetches and compiles it now, which the limit on calls should not count.
    await instantiate({ read: [], write: [] });
    return null;
  }
  if ("describe" in request) {
    const description = (await instantiate({ read: [], write: [] })).exports.resources().describe();
    return { ...taken().about, builtIn: isBuiltIn, description };
  }
  const answers = [];
  for (const call of request.calls) answers.push(await answer(call));
  return answers;
});
