// The page's plan is the command line's.

import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { COMPONENTS, Project, SITE, Tab, cluster, finish, host, listener } from "./harness";

const EXAMPLES = "../../examples";
const NEED_SERVERS = ["application", "aws", "aws-service", "chart", "kubernetes", "postgres", "rest", "tenants"];
/** Their types come from a document on their server, so the page has none before a real plan. */
const NEED_DOCUMENTS = ["openapi"];

const NO_CLUSTER = "kubernetes: {}";

const SITE_MODULE = `inputs: { cidr: { type: string }, port: { type: integer, default: 8080 } }
checks: [{ assert: "\${values.port > 1024}" }]
resources:
  config: { type: fs.file, config: { path: out/site, content: "\${values.cidr}:\${values.port}" } }
`;
const SITE_USER = `name: shop
drivers: { fs: { allow: { write: [out] } } }
lookups: { net: { stack: network, state: network } }
stacks: { site: { source: site, values: { cidr: "\${net.cidr}" } } }
`;

after(finish);
const site = await host(SITE);

/** The ids that `random.id` drew, or that the page invented for it, differ by nature. */
const withoutDraws = (plan: unknown): unknown =>
  JSON.parse(JSON.stringify(plan).replace(/simulated-\d+|\b[0-9a-f]{8}\b/g, "(drawn)"));

for (const folder of readdirSync("gallery")) {
  const name = folder.replace(/^\d+-/, "");
  test(`gallery: ${name}`, async () => {
    const [about, stack, before] = ["about.json", "stack", "before"].map((part) => join("gallery", folder, part)) as [
      string,
      string,
      string,
    ];
    const { environment, applied } = JSON.parse(readFileSync(about, "utf8")) as {
      environment?: string;
      applied?: boolean;
    };
    const flags = environment ? ["--env", environment] : [];
    const project = new Project().copy(stack);
    // The page needs no cluster, so the scenario names none.
    const driver = project.read("caisson.yaml").includes(NO_CLUSTER) ? (await cluster()).driver : undefined;
    const connect = () => driver && project.edit("caisson.yaml", NO_CLUSTER, driver);
    if (existsSync(before)) project.copy(before);
    connect();
    if (existsSync(before) || applied) {
      project.run("apply", "--yes", ...flags);
      for (const entry of readdirSync(stack)) rmSync(join(project.root, entry), { recursive: true });
      project.copy(stack);
      connect();
    }

    await using tab = await Tab.open(`${site.url}#gallery=${name}`);
    if (name === "incomplete-drift") {
      // File modes do not bind root, so only the edit is repeated on disk.
      project.write("out/proxy.conf", "listen = 443\nworkers = 16\n");
      await tab.show("world");
      await tab.card("billing/quota").getByLabel("Deny reading").click();
    }
    const expected = project.json("plan", ...flags);
    if (name === "create-before-destroy") {
      const [refusal] = expected.diagnostics as { message: string; help: string }[];
      for (const text of [refusal?.message, refusal?.help])
        assert.ok((await tab.text()).includes(text?.replaceAll("`", "") ?? "?"), text);
    } else {
      // The command adds why it exits with 1, as when the gate refuses.
      delete expected.error;
      delete expected.diagnostics;
      assert.deepEqual(withoutDraws(await tab.plan()), withoutDraws(expected));
    }
  });
}

const examples = readdirSync(EXAMPLES).filter((name) => existsSync(join(EXAMPLES, name, "caisson.yaml")));

for (const name of examples.filter((name) => ![...NEED_SERVERS, ...NEED_DOCUMENTS].includes(name))) {
  test(`example: ${name}`, async () => {
    const stack = readFileSync(join(EXAMPLES, name, "caisson.yaml"), "utf8");
    const environment = /^environments:.*\n(?:\s*#.*\n)*\s+(\w+):/m.exec(stack)?.[1];
    const flags = environment ? ["--env", environment] : [];
    const project = new Project().copy(join(EXAMPLES, name));
    await using tab = await Tab.open(await project.simulate(...flags));
    assert.deepEqual(await tab.plan(), project.json("plan", ...flags));
    project.run("apply", "--yes", ...flags);
    await tab.page.reload();
    await tab.idle();
    assert.deepEqual(await tab.plan(), project.json("plan", ...flags));
  });
}

test("a module's inputs, and the outputs of another stack, give the same plan", async () => {
  const project = new Project()
    .write("network/caisson.yaml", "name: network\noutputs: { cidr: 10.0.0.0/16 }")
    .write("site/caisson.yaml", SITE_MODULE)
    .write("caisson.yaml", SITE_USER)
    .run("-C", "network", "apply", "--yes");
  await using tab = await Tab.open(await project.simulate());
  assert.match(await tab.text(), /10\.0\.0\.0\/16:8080/);
  assert.deepEqual(await tab.plan(), project.json("plan"));
});

for (const name of NEED_SERVERS) {
  test(`example: ${name} is applied and destroyed in the page, and its server hears nothing`, async () => {
    const server = await listener();
    const url = `http://127.0.0.1:${server.port}`;
    const project = new Project({
      ...Object.fromEntries(["AWS_ENDPOINT_URL", "GITEA_URL", "KUBE_SERVER", "S3_URL"].map((name) => [name, url])),
      ...{ AWS_ACCESS_KEY_ID: "test", AWS_SECRET_ACCESS_KEY: "hush-aws", AWS_EC2_METADATA_DISABLED: "true" },
      ...{ PGHOST: "127.0.0.1", PGPORT: String(server.port), PGUSER: "admin", PGPASSWORD: "hush-pg", PG_CA: "a CA" },
      ...{ GITEA_TOKEN: "hush-gitea", KUBECONFIG: "no-kubeconfig" },
    });
    project.copy(join(EXAMPLES, name)).write("ca.crt", "a CA");
    const address = await project.simulate();
    assert.doesNotMatch(await (await fetch(`${address}stack.json`)).text(), /hush/);

    await using tab = await Tab.open(address);
    for (const action of ["create", "delete"]) {
      await tab.show("plan");
      await tab.page.getByLabel("Destroy").setChecked(action === "delete");
      await tab.idle();
      assert.match(await tab.text(), new RegExp(`^\\d+ to ${action}`));
      await tab.press("Simulate the apply");
      await tab.press("Run to the end");
      assert.match(await tab.text(), /The apply succeeded[^]*The next plan is empty/);
    }
    assert.equal(server.connections(), 0);
  });
}

test("the AWS service opens with no login, and its region is not taken for a secret", async () => {
  const project = new Project({ AWS_EC2_METADATA_DISABLED: "true", AWS_ENDPOINT_URL: "http://127.0.0.1:9" });
  await using tab = await Tab.open(await project.copy(join(EXAMPLES, "aws-service")).simulate());
  assert.match(await tab.card('create subnet["a"]').innerText(), /eu-west-1a/);
});

test("an export plans from a sub-path, with its own driver and without its secrets", async () => {
  const stack = (port: number) => `
name: shop
drivers: { fs: { allow: { write: [out] } }, own: { source: ./drivers/own.wasm } }
variables: [{ name: SALT, secret: true }]
resources:
  password: { type: own.password, config: { length: 24 } }
  same: { type: fs.file, config: { path: out/same, content: "\${upper(SALT)}:\${password.result}" } }
  changed: { type: fs.file, config: { path: out/changed, content: "${port} \${password.result}" } }
outputs: { dsn: "app:\${password.result}@db", hash: "\${same.sha256}" }
`;
  const project = new Project({ SALT: "a-pinch-of-salt" }).write("caisson.yaml", stack(80));
  cpSync(join(COMPONENTS, "caisson_random.wasm"), join(project.root, "drivers/own.wasm"));
  project.run("apply", "--yes").write("caisson.yaml", stack(443)).run("simulate", "--export", "artifact");

  const exported = await host(join(project.root, "artifact"), "/builds/7/plan/");
  await using tab = await Tab.open(exported.url);
  assert.deepEqual(await tab.actions(), ["update changed"]);
  assert.deepEqual(await tab.plan(), project.json("plan"));
  const secrets = ["a-pinch-of-salt", ...readFileSync(join(project.root, "out/same"), "utf8").split(":")];
  const entries = readdirSync(join(project.root, "artifact"), { recursive: true, withFileTypes: true });
  for (const file of entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name))) {
    for (const secret of secrets) assert.ok(!readFileSync(file).includes(secret), `${file} holds a secret`);
  }
});

test("an export plans and applies types from a catalog, also one that only the real system knows", async () => {
  const stack = (resources: string) => `name: shop
drivers:
  shop: { source: ./catalog.wasm, config: { folder: shelves, types: 20 }, allow: { write: [shelves] } }
resources:
  kind: { type: shop.definition, config: { name: widget, fields: [colour] } }
  a: { type: shop.t1, config: { name: a } }
  b: { type: shop.t1, config: { name: b } }
  ${resources}
`;
  const widget = (config: string) => `paint: { type: shop.widget, dependsOn: [kind], config: { name: a, ${config} } }`;
  const project = new Project().write("caisson.yaml", stack(widget("colour: red")));
  cpSync(join(COMPONENTS, "catalog.wasm"), join(project.root, "catalog.wasm"));
  project.run("apply", "--yes").write("caisson.yaml", stack(widget("colour: blue")));
  project.run("simulate", "--export", "artifact");

  await using tab = await Tab.open((await host(join(project.root, "artifact"))).url);
  assert.deepEqual(await tab.actions(), ["update paint"]);
  assert.deepEqual(await tab.plan(), project.json("plan"));
  await tab.press("Simulate the apply");
  await tab.press("Run to the end");
  assert.match(await tab.text(), /The apply succeeded[^]*The next plan is empty/);

  await tab.press("Share");
  await using other = await Tab.open(await tab.page.getByLabel("Link").inputValue());
  await other.show("plan");
  await other.type(stack(widget("colur: blue")));
  assert.match(await other.text(), /did you mean colour/);
  await other.type(stack("gadget: { type: shop.gadget, config: { name: a } }"));
  assert.match(await other.text(), /the simulator has no copy of it/);
  // The export did not ship this type, but the driver needs no rights to describe it.
  await other.type(stack("c: { type: shop.t19, config: { name: c } }"));
  assert.deepEqual(await other.actions(), ["create c", "delete paint"]);
});

test("a lookup and an import find an invented object, which can be edited", async () => {
  await using tab = await Tab.open(site.url);
  await tab.type(`name: a
drivers: { fs: { allow: { write: [out] } } }
lookups: { motd: { type: fs.file, config: { path: out/motd } } }
resources:
  copy: { type: fs.file, config: { path: out/copy, content: "\${motd.content}" } }
  old: { type: fs.file, import: out/old, config: { path: out/old, content: a } }
`);
  assert.deepEqual(await tab.actions(), ["create copy", "import old"]);
  assert.match(await tab.card("create copy").innerText(), /simulated-/);
  await tab.show("world");
  await tab.page.getByRole("article").last().getByLabel("content", { exact: true }).fill("by hand");
  await tab.press("Save");
  await tab.show("plan");
  assert.match(await tab.card("create copy").innerText(), /by hand/);
});
