// Components that are ready to be instantiated: the built-in ones, each fetched on first use.

import { importsWith } from "./imports";

export interface Glue {
  instantiate: (
    core: (name: string) => Promise<WebAssembly.Module>,
    imports: object,
  ) => Promise<Record<string, unknown>>;
}

export interface About {
  digest: string;
  exports: string[];
}

export interface Instance {
  exports: Record<string, unknown>;
  /** What it wrote to standard error. */
  output: { text: string };
}

export class Code {
  private readonly cores = new Map<string, Promise<WebAssembly.Module>>();

  constructor(
    private readonly glue: Glue,
    private readonly compile: (name: string) => Promise<WebAssembly.Module>,
    readonly about: About,
  ) {}

  async instantiate(capabilities: Record<string, unknown>): Promise<Instance> {
    const core = (name: string) => {
      const module = this.cores.get(name) ?? this.compile(name);
      this.cores.set(name, module);
      return module;
    };
    const { imports, output } = importsWith(capabilities);
    return { exports: await this.glue.instantiate(core, imports), output };
  }
}

const glues = import.meta.glob<Glue>("/generated/*/component.js");
const abouts = import.meta.glob<About>("/generated/*/about.json", { eager: true, import: "default" });
const cores = import.meta.glob<string>("/generated/*/*.wasm", { eager: true, query: "?url", import: "default" });

/** `prepare` may rewrite each core module before it is compiled. */
export async function builtIn(name: string, prepare = (module: Uint8Array<ArrayBuffer>) => module): Promise<Code> {
  const [glue, about] = [glues[`/generated/${name}/component.js`], abouts[`/generated/${name}/about.json`]];
  if (!glue || !about) throw new Error(`there is no built-in named ${name}`);
  // Not streamed, since some static hosts give `.wasm` the wrong media type.
  const compile = async (core: string) => {
    const response = await fetch(cores[`/generated/${name}/${core}`] ?? core);
    if (!response.ok) throw new Error(`${response.url} could not be fetched: ${response.status}`);
    return WebAssembly.compile(prepare(new Uint8Array(await response.arrayBuffer())));
  };
  return new Code(await glue(), compile, about);
}
