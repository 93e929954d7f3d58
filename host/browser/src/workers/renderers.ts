// Takes the engine's jobs to the renderers. Each is fetched, and gets a Worker, when a stack first needs it.

import { Channel, messageOf } from "./channel";
import type { Answer, Job } from "./contract";
import type { RendererRequest } from "./renderer";

/** A chart may draw several RSA keys, each of which takes seconds on a slow machine. */
const JOB_SECONDS = 20;
const START_SECONDS = 120;

class Renderer {
  private readonly channel = new Channel<RendererRequest>(
    () => new Worker(new URL("./renderer.ts", import.meta.url), { type: "module" }),
  );
  private last: Promise<unknown> = Promise.resolve();
  /** Once stopped, it fails at once until the next command, however many jobs are left. */
  private failure: string | undefined;

  constructor(private readonly name: string) {}

  answer(job: Job): Promise<Answer> {
    const answer = this.last.then(() => this.render(job));
    this.last = answer;
    return answer;
  }

  revive(): void {
    this.failure = undefined;
  }

  private async render(job: Job): Promise<Answer> {
    if (this.failure !== undefined) return { tag: "broken", val: this.failure };
    try {
      if (!this.channel.isRunning) await this.start();
      return { tag: "rendered", val: await this.channel.call<string>({ job }, JOB_SECONDS) };
    } catch (error) {
      const reason = `the ${this.name} component failed: ${messageOf(error)}`;
      // A trap leaves the Worker running, and says nothing about the other charts.
      if (!this.channel.isRunning) this.failure = reason;
      return { tag: "broken", val: reason };
    }
  }

  private async start(): Promise<void> {
    try {
      await this.channel.call({ take: this.name }, START_SECONDS);
    } catch (error) {
      this.channel.stop();
      throw error;
    }
  }
}

export class Renderers {
  private readonly byName = new Map<string, Renderer>();

  answer(job: Job): Promise<Answer> {
    const renderer = this.byName.get(job.renderer) ?? new Renderer(job.renderer);
    this.byName.set(job.renderer, renderer);
    return renderer.answer(job);
  }

  revive(): void {
    for (const renderer of this.byName.values()) renderer.revive();
  }
}
