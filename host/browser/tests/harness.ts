// Chromium, the real binary, and servers on loopback.

import assert from "node:assert/strict";
import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { basename, delimiter, dirname, extname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";

import { chromium, type BrowserContextOptions, type Page } from "playwright-core";

export const SITE = resolve("dist");
export const COMPONENTS = resolve(process.env.CAISSON_COMPONENTS ?? "../../target/components");
const BINARY = resolve(process.env.CAISSON_BINARY ?? "../../target/debug/caisson");
const MEDIA_TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const places = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  return process.env.CHROMIUM ?? places.find(existsSync) ?? assert.fail("put chromium on PATH, or set CHROMIUM");
}

const browser = await chromium.launch({
  executablePath: findChromium(),
  // No name resolves, so that the browser's own services reach nothing.
  args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const scratch = mkdtempSync(join(tmpdir(), "caisson-"));
const endings: (() => unknown)[] = [];
// Also when a test file dies early, no server is left behind.
process.on("exit", () => endings.forEach((end) => end()));

export async function finish(): Promise<void> {
  await browser.close();
  for (const end of endings) end();
  rmSync(scratch, { recursive: true });
}

/** A stack's folder, and the command line in it. */
export class Project {
  readonly root = mkdtempSync(join(scratch, "stack-"));
  private readonly env: NodeJS.ProcessEnv;

  constructor(variables: Record<string, string> = {}) {
    const inherited = Object.entries(process.env).filter(([name]) => !/^CAISSON_(STATE|KEY|POLICY)$/.test(name));
    this.env = { ...Object.fromEntries(inherited), CAISSON_SITE: SITE, ...variables };
  }

  copy(folder: string): this {
    cpSync(folder, this.root, { recursive: true, filter: (path) => !/\/(\.caisson|out|target)$/.test(path) });
    return this;
  }

  write(path: string, text: string | Uint8Array): this {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), text);
    return this;
  }

  read(path: string): string {
    return readFileSync(join(this.root, path), "utf8");
  }

  edit(path: string, old: string, replacement: string): this {
    assert.ok(this.read(path).includes(old), `${path} lacks ${old}`);
    return this.write(path, this.read(path).replace(old, replacement));
  }

  /** Puts an archive in the place of a folder, and gives its path. */
  pack(folder: string): string {
    const path = join(this.root, folder);
    assert.equal(spawnSync("tar", ["czf", `${path}.tgz`, "-C", dirname(path), basename(path)]).status, 0);
    rmSync(path, { recursive: true });
    return `${path}.tgz`;
  }

  /** The `--json` document, whatever the exit code. */
  json(...command: string[]): Record<string, unknown> {
    return JSON.parse(this.execute([...command, "--json"]).stdout) as Record<string, unknown>;
  }

  run(...command: string[]): this {
    const { status, stderr } = this.execute(command);
    assert.equal(status, 0, stderr);
    return this;
  }

  /** Does what `run` does, but lets this process's own servers answer meanwhile. */
  async runBesideServer(...command: string[]): Promise<void> {
    await promisify(execFile)(BINARY, command, { cwd: this.root, env: this.env });
  }

  /** Starts `caisson simulate`, and gives its address. */
  async simulate(...flags: string[]): Promise<string> {
    const server = spawn(BINARY, ["simulate", ...flags], {
      cwd: this.root,
      env: this.env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    endings.push(() => server.kill());
    const [said] = (await Promise.race([once(server.stdout, "data"), once(server, "exit")])) as unknown[];
    return /http:\S+/.exec(String(said))?.[0] ?? assert.fail("caisson simulate did not start");
  }

  private execute(command: string[]) {
    return spawnSync(BINARY, command, { cwd: this.root, env: this.env, encoding: "utf8", maxBuffer: 1 << 28 });
  }
}

/** A plain static host. `sent` has each file's size once compressed. */
export async function host(folder: string, prefix = "/"): Promise<{ url: string; sent: () => Map<string, number> }> {
  const files = new Set<string>();
  const server = createServer(({ url = "" }, response) => {
    const file = join(folder, url.slice(prefix.length) || "index.html");
    if (!url.startsWith(prefix) || !existsSync(file)) return void response.writeHead(404).end();
    files.add(file);
    response
      .writeHead(200, { "Content-Type": MEDIA_TYPES[extname(file)] ?? "application/octet-stream" })
      .end(readFileSync(file));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  endings.push(() => server.close());
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`,
    sent: () => new Map([...files].map((file) => [file, gzipSync(readFileSync(file)).length])),
  };
}

/** Starts an empty stand-in for a cluster, and gives its address and the `kubernetes` driver's block for it. */
export async function cluster(): Promise<{ url: string; driver: string }> {
  const server = spawn(process.execPath, ["--import", "tsx", "tests/cluster.ts"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  endings.push(() => server.kill());
  const [said] = (await Promise.race([once(server.stdout, "data"), once(server, "exit")])) as unknown[];
  const url = /http:\S+/.exec(String(said))?.[0] ?? assert.fail("the cluster did not start");
  return { url, driver: `kubernetes: { config: { server: "${url}" }, allow: { http: ["${url}"] } }` };
}

/** A port that answers nothing, and counts who tried. */
export async function listener(): Promise<{ port: number; connections: () => number }> {
  let connections = 0;
  const server = createServer().on("connection", (socket) => {
    connections += 1;
    socket.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  endings.push(() => server.close());
  return { port: (server.address() as AddressInfo).port, connections: () => connections };
}

/** The simulator in a tab of its own. */
export class Tab {
  private readonly complaints: string[] = [];

  private constructor(readonly page: Page) {}

  static async open(url: string, options: BrowserContextOptions = {}): Promise<Tab> {
    const tab = new Tab(await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options }));
    tab.page.setDefaultTimeout(60_000);
    tab.page.on("pageerror", (error) => tab.complaints.push(error.message));
    tab.page.on("console", (message) => message.type() === "error" && tab.complaints.push(message.text()));
    tab.page.on("request", (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) tab.complaints.push(`asked for ${request.url()}`);
    });
    await tab.page.goto(url);
    await tab.idle();
    return tab;
  }

  /** Fails if the page threw, broke its own policy or asked another host for anything. */
  async [Symbol.asyncDispose](): Promise<void> {
    await this.page.context().close();
    assert.deepEqual(this.complaints, []);
  }

  async idle(): Promise<void> {
    await this.page.locator('main[aria-busy="false"]').waitFor();
  }

  async press(name: string): Promise<void> {
    await this.page.getByRole("button", { name, exact: true }).click();
    await this.idle();
  }

  async show(view: string): Promise<void> {
    await this.page.getByRole("tab", { name: view }).click();
    await this.idle();
  }

  async type(text: string): Promise<void> {
    await this.page.locator(".cm-content").click();
    await this.page.keyboard.press("ControlOrMeta+a");
    await this.page.keyboard.insertText(text);
    await this.page.locator('main[aria-busy="true"]').waitFor();
    await this.idle();
  }

  /** Drops files or folders from the disk, as a file manager would. */
  async drop(...files: string[]): Promise<void> {
    const session = await this.page.context().newCDPSession(this.page);
    const data = { items: [], files, dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"] as const)
      await session.send("Input.dispatchDragEvent", { type, x: 300, y: 400, data });
    await this.page.locator('main[aria-busy="true"]').waitFor();
    await this.idle();
  }

  async arrange(resource: string, fault: string): Promise<void> {
    await this.page.getByLabel(`What happens to ${resource}`, { exact: true }).selectOption(fault);
  }

  card(name: string) {
    return this.page.getByRole("article", { name, exact: true });
  }

  /** The text of the view. */
  text(): Promise<string> {
    return this.page.getByRole("tabpanel").innerText();
  }

  async plan(): Promise<Record<string, unknown>> {
    await this.show("plan");
    assert.doesNotMatch(await this.text(), /cannot be planned/);
    await this.press("JSON");
    const json = await this.page.getByLabel("Plan as JSON").textContent();
    await this.press("JSON");
    return JSON.parse(json ?? "") as Record<string, unknown>;
  }

  /** Such as `create site`. */
  async actions(): Promise<string[]> {
    const { actions } = (await this.plan()) as { actions: { action: string; resource: string }[] };
    return actions.map(({ action, resource }) => `${action} ${resource}`).sort();
  }
}
