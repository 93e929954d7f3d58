// Takes the engine's questions to the drivers, each of which has a Worker of its own.

import { Channel, messageOf } from "./channel";
import type { Answer, Call, DriverQuestion, Loaded, Source } from "./contract";
import type { DriverRequest, Dropped } from "./driver";
import type { Transpiled } from "./transpile";

const BUILT_IN = ["aws", "fs", "kubernetes", "openapi", "postgres", "random", "rest", "tls"];
const CALL_SECONDS = 5;
const START_SECONDS = 60;

const newChannel = () =>
  new Channel<DriverRequest>(() => new Worker(new URL("./driver.ts", import.meta.url), { type: "module" }));

class Driver {
  private readonly channel = newChannel();
  private loaded: Promise<Loaded> | undefined;
  /** Once stopped, it fails at once until the next command, however many calls are left. */
  private failure: string | undefined;

  constructor(
    private readonly name: string,
    readonly code: string | Dropped,
  ) {}

  load(): Promise<Loaded> {
    return (this.loaded ??= this.call({ take: this.code }, START_SECONDS).then(() =>
      this.call<Loaded>({ describe: true }, CALL_SECONDS),
    ));
  }

  async answer(calls: Call[]): Promise<Answer[]> {
    try {
      return await this.call<Answer[]>({ calls }, CALL_SECONDS);
    } catch (error) {
      return calls.map(() => ({ tag: "broken", val: messageOf(error) }));
    }
  }

  revive(): void {
    if (this.failure !== undefined) this.loaded = this.failure = undefined;
  }

  stop(): void {
    this.channel.stop();
  }

  private async call<T>(request: DriverRequest, seconds: number): Promise<T> {
    try {
      if (this.failure === undefined) return await this.channel.call<T>(request, seconds);
    } catch (error) {
      this.failure = `driver \`${this.name}\` failed: ${messageOf(error)}`;
      this.stop();
    }
    throw new Error(this.failure);
  }
}

export class Drivers {
  private readonly byName = new Map(BUILT_IN.map((name) => [name, new Driver(name, name)]));
  private readonly byLocation = new Map<string, Driver>();

  /** `name` is a file's name, or a `source` in full. */
  async add(name: string, bytes: Uint8Array<ArrayBuffer>): Promise<Loaded> {
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
    const hex = Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
    const channel = newChannel();
    const transpiled = await channel
      .call<Transpiled>({ transpile: bytes }, START_SECONDS)
      .catch((error: unknown) => {
        throw new Error(`${name} is not a WebAssembly component: ${messageOf(error).split("\n")[0] ?? ""}`);
      })
      .finally(() => channel.stop());
    const driver = new Driver(name, { ...transpiled, digest: hex });
    const loaded = await driver.load();
    this.byName.get(name)?.stop();
    this.byName.set(name, driver);
    return loaded;
  }

  revive(): void {
    for (const driver of this.byName.values()) driver.revive();
  }

  /** Returns what takes the questions of one turn. Each driver gets those that are asked at once in one message. */
  turn(): (question: DriverQuestion) => Promise<Answer> {
    const batches = new Map<string, { calls: Call[]; answers?: Promise<Answer[]> }>();
    const ask = async (question: DriverQuestion): Promise<Answer> => {
      if (question.tag === "load") return { tag: "loaded", val: await this.load(question.val) };
      const { location } = question.val.driver;
      const batch = batches.get(location) ?? { calls: [] };
      batches.set(location, batch);
      const at = batch.calls.push(question.val) - 1;
      batch.answers ??= Promise.resolve().then(() => this.byLocation.get(location)?.answer(batch.calls) ?? []);
      return (await batch.answers)[at] ?? { tag: "broken", val: `driver \`${location}\` was never loaded` };
    };
    const broken = (error: unknown): Answer => ({ tag: "broken", val: messageOf(error) });
    return (question) => ask(question).catch(broken);
  }

  private async load({ location, sha256 }: Source): Promise<Loaded> {
    const pinned = [...this.byName.values()].find(({ code }) => typeof code !== "string" && code.digest === sha256);
    const fileName = /[^/]*\.wasm$/.exec(location)?.[0] ?? location;
    const driver = pinned ?? this.byName.get(location) ?? this.byName.get(fileName);
    if (!driver) {
      const builtIns = BUILT_IN.join(", ");
      throw new Error(
        `the simulator has no \`${location}\`: add its file with "Add a driver", or use one of ${builtIns}`,
      );
    }
    const loaded = await driver.load();
    if (sha256 !== undefined && sha256 !== loaded.digest) {
      throw new Error(`\`${location}\` has the digest ${loaded.digest}, not ${sha256}`);
    }
    this.byLocation.set(location, driver);
    return loaded;
  }
}
