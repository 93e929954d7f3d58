// Turns a component into what a browser can run: at build time, and in the page for a dropped driver.

import { $init, generate } from "@bytecodealliance/jco-transpile/component";

export interface Transpiled {
  /** `component.js` and the core modules that it asks for. */
  files: Map<string, Uint8Array>;
  exports: string[];
}

export async function transpile(component: Uint8Array): Promise<Transpiled> {
  await $init;
  const { files, exports } = generate(component, {
    name: "component",
    instantiation: { tag: "async" },
    noTypescript: true,
    noNodejsCompat: true,
    perfSyncFastPath: true,
  });
  return { files: new Map(files), exports: exports.map(([name]) => name) };
}
