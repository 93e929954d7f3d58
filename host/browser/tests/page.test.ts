// The page, used as a person would use it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { COMPONENTS, Project, SITE, Tab, finish, host } from "./harness";

after(finish);
const url = await new Project().simulate();
const gallery = (name: string) => Tab.open(`${url}#gallery=${name}`);
const oneFile = (config: string) =>
  `name: a\ndrivers: { fs: { allow: { write: [out] } } }\nresources:\n  note: { type: fs.file, config: { ${config} } }\n`;

async function drop(tab: Tab, name: string, bytes: Buffer): Promise<void> {
  const dataTransfer = await tab.page.evaluateHandle(
    (file) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(atob(file.base64), (each) => each.charCodeAt(0))], file.name));
      return transfer;
    },
    { name, base64: bytes.toString("base64") },
  );
  await tab.page.dispatchEvent(".editor", "drop", { dataTransfer });
  await tab.idle();
}

test("an edit shows its mistake in place, and then its plan", async () => {
  await using tab = await Tab.open(url);
  await tab.type(`# é😀\n${oneFile("path: out/a, contnet: hi")}`);
  assert.equal(await tab.page.locator(".cm-lintRange-error").first().textContent(), "contnet");
  assert.match(await tab.text(), /caisson.yaml:5[^]*did you mean content/);
  await tab.type(oneFile("path: elsewhere/a, content: hi"));
  assert.match(await tab.text(), /allow: \{ write: \["elsewhere"\] \}/);
  await tab.type(oneFile("path: out/a, content: hi"));
  assert.deepEqual(await tab.actions(), ["create note"]);
  assert.equal(await tab.page.locator(".cm-lintRange-error").count(), 0);
});

test("a replace that fails halfway skips its dependents, and the next plan recovers it", async () => {
  await using tab = await gallery("replace-cascade");
  await tab.show("apply");
  await tab.arrange("token", "Fail the create");
  await tab.press("Step");
  assert.match(await tab.text(), /token\s+half done[^]*1 driver call/);
  await tab.press("Run to the end");
  assert.match(await tab.card("replace token").innerText(), /replace: create: simulated failure/);
  assert.match(await tab.card("update agent/login").first().innerText(), /skipped/);
  await tab.show("state");
  assert.equal(await tab.card("token").count(), 0);
  assert.match(await tab.card("cluster").innerText(), /hex\s+simulated-\d+\s*simulated/);
  assert.deepEqual(await tab.actions(), ["create token", "update agent/login"]);
  await tab.press("Simulate the apply");
  await tab.press("Run to the end");
  assert.match(await tab.text(), /The apply succeeded[^]*The next plan is empty/);
});

test("a crash, a lost reply, a cancel and a conflict each leave what they should", async () => {
  await using tab = await gallery("first-stack");
  const attempt = async (fault: string) => {
    await tab.show("apply");
    if (await tab.page.getByRole("button", { name: "Rewind" }).isEnabled()) await tab.press("Rewind");
    await tab.arrange("credentials", fault);
    await tab.press("Run to the end");
    return tab.text();
  };
  assert.match(await attempt("Lose the reply"), /The apply succeeded[^]*The next plan is empty/);
  assert.match(await attempt("Cancel (Ctrl-C)"), /The apply was cancelled/);
  assert.deepEqual(await tab.actions(), ['create site["eu"]', 'create site["us"]']);
  assert.match(await attempt("Conflict"), /already exists[^]*adopt/);
  await tab.show("world");
  assert.match(await tab.card("out/database.env").innerText(), /not in the state/);

  assert.match(await attempt("Crash the run"), /The run crashed[^]*Left open by an interrupted run/);
  await tab.show("state");
  assert.match(await tab.text(), /Open intents in the journal\s+credentials/);
  await tab.show("apply");
  await tab.press("Simulate this one");
  await tab.press("Run to the end");
  assert.match(await tab.text(), /The next plan is empty/);
  await tab.show("world");
  assert.match(await tab.text(), /^4 simulated objects/);
});

test("a crashed create of an AWS object is replayed, and drift says what it does not look at", async () => {
  await using tab = await Tab.open(url);
  await tab.type(`name: a
drivers: { aws: {} }
resources:
  network: { type: aws.EC2.VPC, config: { CidrBlock: 10.0.0.0/16 } }
  subnet: { type: aws.EC2.Subnet, config: { VpcId: "\${network.id}" } }
`);
  await tab.show("apply");
  await tab.arrange("network", "Crash the run");
  await tab.press("Run to the end");
  assert.deepEqual(await tab.actions(), ["create network"]);
  assert.match(await tab.card("create network").innerText(), /is sent again as it was/);
  await tab.show("apply");
  await tab.press("Simulate this one");
  await tab.press("Run to the end");
  assert.match(await tab.text(), /The next plan is empty/);
  await tab.show("world");
  assert.match(await tab.text(), /^2 simulated objects/);
  await tab.show("drift");
  assert.match(await tab.text(), /Clean[^]*Not looked at\s+aws\.EC2\.Subnet: /);
});

test("the gate holds until each resource is allowed, and deferred keys get a second round", async () => {
  await using tab = await gallery("protected-gate");
  await tab.press("Allow ledger");
  assert.match(await tab.text(), /refuses this plan\s+master_key is protected/);
  await tab.press("Allow master_key");
  assert.doesNotMatch(await tab.text(), /refuses/);
  await tab.press("Gallery");
  await tab.page.getByRole("button", { name: /^Deferred keys/ }).click();
  await tab.idle();
  await tab.press("Simulate the apply");
  await tab.press("Run to the end");
  assert.match(await tab.text(), /4 of 4 actions[^]*round 2/);
});

test("hand edits show as drift, and stand in the way of a lock and of its rollback", async () => {
  await using tab = await gallery("incomplete-drift");
  const setProxy = async (workers: number) => {
    await tab.show("world");
    await tab.card("proxy").getByLabel("content", { exact: true }).fill(`listen = 443\nworkers = ${workers}\n`);
    await tab.press("Save");
    await tab.show("drift");
  };
  assert.match(await tab.text(), /Incomplete[^]*billing[^]*proxy[^]*\+ workers = 16/);
  await tab.show("world");
  await tab.card("billing/quota").getByLabel("Deny reading").click();
  await tab.show("drift");
  await tab.press("Lock the stack");
  assert.match(await tab.text(), /The lock was refused[^]*Drifted/);
  await setProxy(4);
  await tab.press("Lock the stack");
  assert.match(await tab.text(), /The stack is locked[^]*Clean[^]*expected/);
  await setProxy(5);
  await tab.press("Roll the lock back");
  assert.match(await tab.text(), /The rollback was refused/);
  await setProxy(4);
  await tab.press("Roll the lock back");
  assert.match(await tab.text(), /rolled back[^]*Clean/);
});

test("the graph groups nested stacks, and shows dependents by keyboard", async () => {
  await using tab = await Tab.open(`${url}#gallery=replace-cascade`);
  await tab.page.getByRole("tab", { name: "graph" }).focus();
  await tab.page.keyboard.press("ArrowLeft");
  assert.match(await tab.text(), /2 to replace/);
  await tab.page.keyboard.press("ArrowRight");
  await tab.page.getByRole("group", { name: "stack agent" }).waitFor();
  const token = tab.page.getByRole("button", { name: "token: replace" });
  for (let presses = 0; !(await token.evaluate((node) => node === document.activeElement)); presses += 1) {
    assert.ok(presses < 10, "Tab does not reach the node");
    await tab.page.keyboard.press("Tab");
  }
  await tab.page.keyboard.press("Enter");
  assert.match(await tab.page.getByLabel("Dependents").innerText(), /^1 resource depends on token\s+agent\/login$/);
});

test("a dropped driver plans", async () => {
  await using tab = await Tab.open(url);
  const stack = (type: string) =>
    `name: a\ndrivers: { own: { source: ./own.wasm } }\nresources:\n  a: { type: own.${type} }\n`;
  await tab.type(stack("id, config: { bytes: 2 }"));
  assert.match(await tab.text(), /Add a driver/);
  await drop(tab, "own.wasm", Buffer.from("not a component"));
  assert.match(await tab.page.getByRole("alert").innerText(), /own.wasm is not a WebAssembly component/);
  await drop(tab, "own.wasm", readFileSync(join(COMPONENTS, "caisson_random.wasm")));
  assert.deepEqual(await tab.actions(), ["create a"]);
});

test("a driver of contract 0.1 plans and applies", async () => {
  await using tab = await Tab.open(url);
  const stack = (text: string) =>
    `name: a\ndrivers: { old: { source: ./old.wasm } }\nresources:\n  a: { type: old.echo, config: { text: ${text} } }\n`;
  const component = readFileSync(join(COMPONENTS, "compatibility_0_1_0.wasm"));
  assert.ok(component.includes("caisson:driver/resources@0.1.0"));
  assert.ok(!component.includes("caisson:driver/resources@0.2"));
  await drop(tab, "old.wasm", component);
  await tab.type(stack("one"));
  assert.deepEqual(await tab.actions(), ["create a"]);
  await tab.press("Simulate the apply");
  await tab.press("Run to the end");
  await tab.type(stack("two"));
  assert.deepEqual(await tab.actions(), ["replace a"]);
  await tab.press("Simulate the apply");
  await tab.press("Run to the end");
  assert.match(await tab.text(), /The apply succeeded[^]*The next plan is empty/);
});

test("a driver gets no rights, and one that loops or floods its memory is stopped", async () => {
  await using tab = await Tab.open(url);
  const guests = ["ungranted_url", "write_in_plan", "memory_flood", "endless_loop"];
  await tab.page
    .locator("header input[type=file]")
    .setInputFiles(guests.map((name) => join(COMPONENTS, `${name}.wasm`)));
  await tab.idle();
  const attempt = async (guest: string, input: string, during = "diff") => {
    const driver = `{ source: ./${guest}.wasm, allow: { write: [out], http: ["${url}"] } }`;
    await tab.type(
      `name: a\ndrivers: { own: ${driver} }\nresources: { a: { type: own.thing, config: { during: ${during}, input: "${input}" } } }`,
    );
    return tab.text();
  };
  assert.match(await attempt("ungranted_url", url), /no rights in the simulator/);
  assert.match(await attempt("write_in_plan", "out/a"), /No such file/);
  assert.match(await attempt("memory_flood", ""), /memory allocation of \d+ bytes failed/);
  const stopped = attempt("endless_loop", "");
  await tab.page.waitForTimeout(1500);
  await tab.page.getByRole("button", { name: "Gallery" }).click();
  await tab.page.getByRole("button", { name: "Close" }).click();
  assert.match(await stopped, /stopped after 5 s/);
  assert.match(await attempt("endless_loop", "", "create"), /1 to create/);
});

test("a link carries the files, the state and the world, and markup in them stays text", async () => {
  const markup = "<img src=x onerror=alert(1)><script>alert(1)</script>";
  await using tab = await Tab.open(url);
  await tab.type(
    `${oneFile(`path: "out/${markup}", content: "${markup}"`).replace("type:", `forEach: ["${markup}"], type:`)}outputs: { a: "${markup}" }`,
  );
  await tab.press("Simulate the apply");
  await tab.arrange(`note["${markup}"]`, "Crash the run");
  await tab.press("Run to the end");
  await tab.press("Share");
  const link = await tab.page.getByLabel("Link").inputValue();
  await tab.press("Close");

  await using other = await Tab.open(link);
  assert.deepEqual(await other.plan(), await tab.plan());
  for (const view of ["plan", "graph", "state", "world"]) {
    await other.show(view);
    await other.page.getByRole("tabpanel").getByText("<img src=x").filter({ visible: true }).first().waitFor();
    assert.equal(await other.page.locator("main img, main script").count(), 0);
  }
  await other.page.goto(link.slice(0, -20));
  assert.match(await other.page.getByRole("alert").innerText(), /damaged or was cut short/);
});

test("every view fits a narrow screen", async () => {
  await using tab = await Tab.open(`${url}#gallery=replace-cascade`, {
    viewport: { width: 360, height: 700 },
    colorScheme: "dark",
  });
  for (const view of ["files", "plan", "graph", "apply", "state", "world", "drift"]) {
    await tab.show(view);
    assert.equal(await tab.page.evaluate(() => document.documentElement.scrollWidth), 360, view);
    assert.equal(await tab.page.locator(".editor").isVisible(), view === "files");
  }
});

test("the first plan needs under 3 MB of compressed download", async (context) => {
  const site = await host(SITE);
  await using tab = await Tab.open(site.url);
  assert.match(await tab.text(), /4 to create/);
  const total = [...site.sent().values()].reduce((sum, size) => sum + size);
  context.diagnostic(`${total} bytes`);
  assert.ok(total < 3e6, `${total} bytes`);
  // The aws driver is nearly as large again, so only a stack that uses it may load it.
  const largeFiles = () => [...site.sent().values()].filter((size) => size > 500_000).length;
  const before = largeFiles();
  await tab.type("name: a\ndrivers: { aws: {} }\nresources: { queue: { type: aws.SQS.Queue } }\n");
  assert.deepEqual(await tab.actions(), ["create queue"]);
  assert.equal(largeFiles(), before + 1);
});

test("a stack for a real service applies in the simulated world, with the fields that it reads invented", async () => {
  await using tab = await Tab.open(url);
  const stack = (port: number) => `name: a
drivers: { kubernetes: {} }
resources:
  service:
    type: kubernetes.object
    waitFor: \${self.status.ready >= 2}
    config: { apiVersion: v1, kind: Service, metadata: { name: a, namespace: b }, spec: { ports: [{ port: ${port} }] } }
  secret:
    type: kubernetes.object
    config: { apiVersion: v1, kind: Secret, metadata: { name: a, namespace: b }, stringData: { port: "p${port}" } }
outputs: { address: "\${service.object.spec.clusterIP}", outside: "\${service.status.ingress[0].ip}" }
`;
  for (const [port, action] of [[80, "create"] as const, [443, "update"] as const]) {
    await tab.type(stack(port));
    assert.deepEqual(await tab.actions(), [`${action} secret`, `${action} service`]);
    await tab.press("Simulate the apply");
    await tab.press("Run to the end");
    assert.match(await tab.text(), /The apply succeeded[^]*The next plan is empty/);
  }
  await tab.show("state");
  assert.match(await tab.text(), /Outputs\s+address\s+simulated-\d+\s+outside\s+simulated-\d+/);
});
