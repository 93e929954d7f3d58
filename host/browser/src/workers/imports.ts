// All that a component gets in the page: a clock, randomness and a log. There are no files and no network.

import type { Grants } from "./contract";

type Interface = Record<string, unknown>;

const NO_RIGHTS = "drivers have no rights in the simulator";

/** Resolves `.` and `..`, as the command line's sandbox does. */
function normalise(path: string): string {
  const parts: string[] = [];
  for (const part of path.split("/")) {
    if (part === ".." && parts.length > 0 && parts.at(-1) !== "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  return path.startsWith("/") ? `/${parts.join("/")}` : parts.join("/") || ".";
}

function contains(folder: string, path: string): boolean {
  if (folder === ".") return !/^(\/|\.\.(\/|$))/.test(path);
  return path === folder || path.startsWith(folder.replace(/\/?$/, "/"));
}

function deny(reason = NO_RIGHTS): never {
  throw Object.assign(new Error(reason), { payload: { tag: "denied", val: reason } });
}

/** Judges a path by its spelling alone, which lets a driver name an object's identity. */
function resolve(grants: Grants, written: string, access: "read" | "write"): string {
  const path = normalise(written);
  const folders = access === "write" ? grants.write : [...grants.read, ...grants.write];
  if (folders.some((folder) => contains(normalise(folder), path))) return path;
  const parent = JSON.stringify(normalise(`${path}/..`));
  return deny(`the driver may not ${access} \`${written}\`; to allow it, add \`allow: { ${access}: [${parent}] }\``);
}

function randomBytes(length: bigint): Uint8Array {
  const bytes = new Uint8Array(Number(length));
  const MOST_AT_ONCE = 65536;
  for (let at = 0; at < bytes.length; at += MOST_AT_ONCE) crypto.getRandomValues(bytes.subarray(at, at + MOST_AT_ONCE));
  return bytes;
}

const randomWord = () => crypto.getRandomValues(new BigUint64Array(1))[0];
const nothing = () => undefined;
const none = () => [];

class Pollable {
  ready = () => true;
  block = nothing;
}

class InputStream {
  subscribe = () => new Pollable();
}

/** Keeps the end of what was written, which after a panic is its message. */
class OutputStream {
  text = "";
  checkWrite = () => 1n << 20n;
  write = (bytes: Uint8Array) => {
    this.text = (this.text + new TextDecoder().decode(bytes)).slice(-500);
  };
  blockingWriteAndFlush = this.write;
  flush = nothing;
  blockingFlush = nothing;
  subscribe = () => new Pollable();
}

function system(output: OutputStream): Record<string, Interface> {
  const now = () => ({ seconds: BigInt(Math.floor(Date.now() / 1000)), nanoseconds: (Date.now() % 1000) * 1e6 });
  const timer = () => new Pollable();
  return {
    "wasi:cli/environment": { getEnvironment: none, getArguments: none, initialCwd: nothing },
    "wasi:cli/stdin": { getStdin: () => new InputStream() },
    "wasi:cli/stdout": { getStdout: () => output },
    "wasi:cli/stderr": { getStderr: () => output },
    "wasi:cli/terminal-stdin": { getTerminalStdin: nothing },
    "wasi:cli/terminal-stdout": { getTerminalStdout: nothing },
    "wasi:cli/terminal-stderr": { getTerminalStderr: nothing },
    "wasi:clocks/monotonic-clock": {
      now: () => BigInt(Math.round(performance.now() * 1e6)),
      resolution: () => 1_000_000n,
      subscribeDuration: timer,
      subscribeInstant: timer,
    },
    "wasi:clocks/wall-clock": { now, resolution: () => ({ seconds: 0n, nanoseconds: 1e6 }) },
    "wasi:filesystem/preopens": { getDirectories: none },
    "wasi:io/poll": { Pollable, poll: (all: Pollable[]) => Uint32Array.from(all.keys()) },
    "wasi:io/streams": { InputStream, OutputStream },
    "wasi:random/random": { getRandomBytes: randomBytes, getRandomU64: randomWord },
    "wasi:random/insecure": { getInsecureRandomBytes: randomBytes, getInsecureRandomU64: randomWord },
    "wasi:random/insecure-seed": { insecureSeed: () => [randomWord(), randomWord()] },
  };
}

export function driverCapabilities(grants: Grants): Record<string, Interface> {
  const denied = () => deny();
  return {
    "caisson:driver/log": { write: nothing },
    "caisson:driver/rights": { current: () => "read" },
    "caisson:driver/files": { resolve: resolve.bind(null, grants), mode: denied, setMode: denied },
    "caisson:driver/http": { send: denied, endpoints: none },
    "caisson:driver/tcp": { Connection: Object.assign(function () {}, { open: denied }) },
  };
}

/** Anything else that is imported links, and traps when it is called. */
export function importsWith(given: Record<string, unknown>): { imports: object; output: { text: string } } {
  const output = new OutputStream();
  const known = new Map(Object.entries({ ...system(output), ...given }));
  const link = (name: string) =>
    new Proxy((known.get(name.replace(/@.*/, "")) ?? {}) as Interface, {
      get: (members, member: string) =>
        Object.hasOwn(members, member)
          ? members[member]
          : function () {
              throw new Error(`it called ${name}, but ${NO_RIGHTS}`);
            },
    });
  return { imports: new Proxy({}, { get: (_, name: string) => link(name) }), output };
}
