// What the page shows, and everything that the user can do to it.

import type * as Documents from "./documents";
import type { Choices, Command, Fault, Folder, Inspection, Report, Tampering } from "./documents";
import { asRootStack, read, type Picked } from "./files";
import { linkTo, ofDroppedStack, type Scenario, type View } from "./scenario";
import { Channel, messageOf } from "./workers/channel";
import type { Loaded } from "./workers/contract";
import type { EngineReply, EngineRequest } from "./workers/engine";

const TYPING_PAUSE_MS = 250;
const PLAIN: Choices = { destroy: false, replace: [], allow_replace: [] };

export interface State {
  scenario: Scenario;
  folder: Folder;
  /** Counts the scenarios opened, so that views can start afresh. */
  opened: number;
  /** Counts the times that files came from the disk, so that the editor can take them up. */
  additions: number;
  view: View;
  choices: Choices;
  faults: Map<string, Fault>;
  selected?: string;
  plan?: Report<Documents.Plan>;
  graph?: Report<{ nodes: Documents.GraphNode[] }>;
  drift?: Report<Documents.Drift>;
  apply?: Report<Documents.Applied>;
  /** The last lock or rollback. */
  locking?: Report<Documents.Locking>;
  inspection?: Inspection;
  busy: boolean;
  notice?: { tone: "good" | "bad"; text: string; code?: string };
}

export class Store {
  state: State;
  onChange: (state: State) => void = () => undefined;

  private readonly engine = new Channel<EngineRequest>(
    () => new Worker(new URL("./workers/engine.ts", import.meta.url), { type: "module" }),
  );
  private last: Promise<void> = Promise.resolve();
  private jobs = 0;
  private typing: ReturnType<typeof setTimeout> | undefined;
  /** The engine's memory as of the last change, and before the last apply. */
  private saved: string | null = null;
  private beforeApply: string | null = null;
  /** Which reports no longer describe the files, choices or memory. */
  private stale = new Set<"plan" | "graph" | "drift">();

  constructor(scenario: Scenario) {
    this.state = fresh(scenario, 0);
  }

  get paused(): boolean {
    return this.state.apply?.phase === "paused";
  }

  set(changes: Partial<State>): void {
    this.state = { ...this.state, ...changes };
    this.onChange(this.state);
  }

  open(scenario: Scenario): void {
    this.enqueue(async () => {
      this.state = {
        ...fresh(scenario, this.state.opened + 1),
        busy: true,
        notice: this.state.opened ? undefined : this.state.notice,
      };
      this.set({});
      // Should the rest fail, nothing of the last scenario is left.
      await this.send({ command: "restore", memory: null });
      await this.remember();
      await this.send({ command: "restore", memory: scenario.memory });
      for (const [source, file] of Object.entries(scenario.drivers ?? {})) {
        // The state is worth showing also when a driver is missing.
        await this.fetchDriver(source, file).catch((error: unknown) => this.fail(error));
      }
      if (scenario.history) await this.replay(scenario.folder, scenario.history);
      await this.remember();
    });
  }

  show(view: View): void {
    this.set({ view });
    this.enqueue();
  }

  edit(changes: Partial<Folder>): void {
    this.set({ folder: { ...this.state.folder, ...changes }, busy: true });
    clearTimeout(this.typing);
    this.typing = setTimeout(() => {
      this.typing = undefined;
      this.enqueue(() => this.invalidate());
    }, TYPING_PAUSE_MS);
  }

  choose(changes: Partial<Choices>): void {
    this.set({ choices: { ...this.state.choices, ...changes } });
    this.enqueue(() => void this.stale.add("plan"));
  }

  setFault(resource: string, fault: Fault | undefined): void {
    const faults = new Map(this.state.faults);
    if (fault) faults.set(resource, fault);
    else faults.delete(resource);
    this.set({ faults });
  }

  /** Starts an apply unless one is paused, and lets it make this many driver calls, or all. */
  step(calls: number | null): void {
    const run = this.state.apply;
    this.enqueue(async () => {
      // A click that was queued behind the last step must not start another apply.
      if (run?.phase === "paused" && !this.paused) return;
      if (!this.paused) {
        this.beforeApply = this.saved;
        await this.send({ command: "open", ...this.state.folder });
        this.set({ apply: await this.send({ command: "apply", ...this.state.choices }), locking: undefined });
      }
      const { apply, faults } = this.state;
      if (apply?.phase === "paused") {
        const next = await this.send<Report<Documents.Applied>>({
          command: "step",
          calls,
          faults: [...faults.values()],
        });
        for (const call of next.progress.log.slice(apply.progress.log.length)) {
          if (call.faulted) this.setFault(call.resource, undefined);
        }
        this.set({ apply: next });
      }
      if (!this.paused && this.state.apply?.progress.log.length)
        this.set({ choices: { ...this.state.choices, replace: [] } });
      await this.remember();
    });
  }

  /** Returns the state and the world to where they were before the last apply. */
  rewind(): void {
    this.enqueue(async () => {
      await this.send({ command: "restore", memory: this.beforeApply });
      this.set({ apply: undefined });
      await this.remember();
    });
  }

  tamper(object: object, tampering: Tampering): void {
    this.enqueue(async () => {
      await this.send({ ...tampering, object });
      this.set({ locking: undefined });
      await this.remember();
    });
  }

  lock(command: { command: "lock" } | { command: "rollback"; force: boolean }): void {
    this.enqueue(async () => {
      await this.send({ command: "open", ...this.state.folder });
      this.set({ locking: await this.send(command), apply: undefined });
      await this.remember();
    });
  }

  /** Takes files and folders from the user's disk. A root stack's folder takes the scenario's place. */
  add(picked: Promise<Picked> | Picked): void {
    this.enqueue(async () => {
      const { files, drivers } = await read(await picked);
      const [stack, names] = [asRootStack(files), new Set(Object.keys(files).map((path) => path.split("/")[0]))];
      if (stack) {
        this.open(ofDroppedStack(stack));
      } else if (names.size > 0) {
        // A folder takes the place of its earlier version, or a template that it dropped would stay.
        const others = Object.entries(this.state.folder.files).filter(([path]) => !names.has(path.split("/")[0]));
        this.set({
          folder: { ...this.state.folder, files: { ...Object.fromEntries(others), ...files } },
          additions: this.state.additions + 1,
          notice: { tone: "good", text: `Added ${[...names].join(", ")} beside the stack file.` },
        });
        this.invalidate();
      }
      for (const driver of drivers) this.addDriver(driver);
    });
  }

  addDriver(file: File): void {
    this.enqueue(async () => {
      const bytes = new Uint8Array(await file.arrayBuffer());
      if (!file.name.endsWith(".wasm")) throw new Error(`${file.name} is not a .wasm file.`);
      const { description } = await this.engine.call<Loaded>({ driver: file.name, bytes });
      const types = description.types.map((type) => type.name).join(", ");
      const code = `${description.name}: { source: ${JSON.stringify(`./${file.name}`)} }`;
      this.set({
        notice: {
          tone: "good",
          text: `Added ${file.name}, with no rights. Its types: ${types}. Name it under drivers:`,
          code,
        },
      });
      this.invalidate();
    });
  }

  async link(): Promise<string> {
    await this.last;
    const { scenario, view, folder } = this.state;
    return linkTo({ ...scenario, view, folder, memory: this.saved });
  }

  fail(error: unknown): void {
    this.set({ notice: { tone: "bad", text: messageOf(error) } });
  }

  /** Runs a job after those before it, and then brings the reports in view up to date. */
  private enqueue(job?: () => Promise<void> | void): void {
    this.jobs += 1;
    this.set({ busy: true });
    const fail = (error: unknown) => this.fail(error);
    this.last = this.last.then(async () => {
      await Promise.resolve().then(job).catch(fail);
      if (this.jobs === 1) await this.refresh().catch(fail);
      this.jobs -= 1;
      this.set({ busy: this.jobs > 0 || this.typing !== undefined });
    });
  }

  private async refresh(): Promise<void> {
    const { view, folder, choices } = this.state;
    const wanted = [...this.stale].filter((report) => report === "plan" || report === view);
    if (this.paused) return;
    if (wanted.length > 0) await this.send({ command: "open", ...folder });
    for (const report of wanted) {
      this.stale.delete(report);
      this.set({
        [report]: await this.send(report === "plan" ? { command: report, ...choices } : { command: report }),
      });
    }
    // A plan's lookups and imports can add objects to the world.
    if (wanted.includes("plan") && this.state.plan?.document && !choices.destroy) await this.send({ command: "tidy" });
    if (view === "world") this.set({ inspection: await this.send({ command: "inspect" }) });
  }

  private async fetchDriver(source: string, file: string): Promise<void> {
    const response = await fetch(file);
    if (!response.ok) throw new Error(`The driver \`${source}\` could not be fetched from ${file}: ${response.status}`);
    await this.engine.call({ driver: source, bytes: new Uint8Array(await response.arrayBuffer()) });
  }

  private invalidate(): void {
    this.stale = new Set(["plan", "graph", "drift"]);
  }

  private async remember(): Promise<void> {
    this.invalidate();
    this.saved = await this.send<string>({ command: "save" });
    this.set({ inspection: await this.send({ command: "inspect" }) });
  }

  private async replay(folder: Folder, { files, tampering }: NonNullable<Scenario["history"]>): Promise<void> {
    await this.send({ command: "open", ...folder, files });
    await this.send({ command: "apply" });
    await this.send({ command: "step", calls: null, faults: [] });
    const { objects } = await this.send<Inspection>({ command: "inspect" });
    for (const { owner, ...change } of tampering) {
      await this.send({ ...change, object: objects.find((object) => object.owner === owner)?.name ?? {} });
    }
  }

  private async send<T>(command: Command): Promise<T> {
    const reply = await this.engine.call<EngineReply>({ command });
    if ("report" in reply) return JSON.parse(reply.report) as T;
    this.set({ apply: undefined, plan: undefined });
    await this.engine.call({ command: { command: "restore", memory: this.saved } });
    throw new Error(`The engine stopped and was started again: ${reply.crashed}`);
  }
}

function fresh(scenario: Scenario, opened: number): State {
  return {
    scenario,
    folder: scenario.folder,
    opened,
    additions: 0,
    view: scenario.view,
    choices: PLAIN,
    faults: new Map(),
    busy: true,
  };
}
