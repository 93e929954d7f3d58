// Calls to a Worker, one at a time.

type Reply<T> = { value: T } | { error: string };

export function messageOf(error: unknown): string {
  const payload = payloadOf(error);
  if (typeof payload === "string") return payload;
  return error instanceof Error ? error.message : String(error);
}

/** The `err` of a component's `result`. */
export function payloadOf(error: unknown): unknown {
  return typeof error === "object" && error !== null && "payload" in error ? error.payload : undefined;
}

/** The Worker's end. */
export function serve(handle: (request: never) => unknown): void {
  self.onmessage = async ({ data }: MessageEvent) => {
    try {
      self.postMessage({ value: await handle(data as never) });
    } catch (error) {
      self.postMessage({ error: messageOf(error) });
    }
  };
}

/** The caller's end. The Worker starts with the first call, and again after it was stopped. */
export class Channel<Request> {
  private worker: Worker | undefined;
  private last: Promise<unknown> = Promise.resolve();

  constructor(private readonly start: () => Worker) {}

  get isRunning(): boolean {
    return this.worker !== undefined;
  }

  /** With a limit, a Worker that does not answer in time is stopped. */
  call<T>(request: Request, limitSeconds?: number): Promise<T> {
    const result = this.last.then(() => this.send<T>(request, limitSeconds));
    this.last = result.catch(() => undefined);
    return result;
  }

  stop(): void {
    this.worker?.terminate();
    this.worker = undefined;
  }

  private send<T>(request: Request, limitSeconds?: number): Promise<T> {
    const worker = (this.worker ??= this.start());
    let timer: ReturnType<typeof setTimeout> | undefined;
    return new Promise<T>((resolve, reject) => {
      const abandon = (reason: string) => {
        this.stop();
        reject(new Error(reason));
      };
      if (limitSeconds !== undefined) {
        timer = setTimeout(abandon, limitSeconds * 1000, `it was stopped after ${limitSeconds} s without an answer`);
      }
      worker.onerror = (event) => abandon(event.message || "a part of the simulator could not be loaded");
      worker.onmessage = ({ data }: MessageEvent<Reply<T>>) => {
        if ("error" in data) reject(new Error(data.error));
        else resolve(data.value);
      };
      worker.postMessage(request);
    }).finally(() => clearTimeout(timer));
  }
}
