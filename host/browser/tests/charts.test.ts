// Charts and manifests in the page, and in an export.

import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { Project, SITE, Tab, cluster, finish, host } from "./harness";

after(finish);
const { url } = await host(SITE);

const HOOK = 'web/hooks["before"]';
const object = (key: string) => `web/object["${key}"]`;
const stack = (block: string, driver = "kubernetes: {}") =>
  `name: shop\ndrivers: { ${driver} }\nstacks:\n  web: { namespace: shop, ${block} }\n`;
const chartFile = (name: string) => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`;
const manifest = (kind: string, name: string, rest: string) =>
  `apiVersion: v1\nkind: ${kind}\nmetadata:\n  name: ${name}\n${rest}\n---\n`;

const LOGO = Buffer.from([0x41, 0, 0x42, 0, 0xff, 0xfe, 0x0d, 0x0a]);
const GREETING = "\uFEFFhello\r\n";

/** Writes a chart with a file of each sort that could get lost or changed on its way. */
function withChart(project: Project): Project {
  const data = `binaryData:
  logo: {{ .Files.Get "logo.png" | b64enc }}
  greeting: {{ include "greeting" . | b64enc }}
data:
  files: {{ .Files.Glob "*.{bak,png}" | len | quote }}`;
  project.write("chart/charts/sub/Chart.yaml", chartFile("sub"));
  project.write("chart/charts/sub/templates/a.yaml", manifest("ConfigMap", "sub", "")).pack("chart/charts/sub");
  return project
    .write("chart/Chart.yaml", chartFile("own"))
    .write("chart/.helmignore", "*.bak\n")
    .write("chart/old.bak", "hush-ignored")
    .write("chart/logo.png", LOGO)
    .write("chart/.greeting.txt", `x${GREETING}`)
    .write("chart/templates/NOTES.txt", "Enjoy {{ .Release.Name }}.")
    .write("chart/templates/_a.tpl", '{{ define "greeting" }}{{ .Files.Get ".greeting.txt" }}{{ end }}')
    .write("chart/templates/a.yaml", manifest("ConfigMap", "files", data));
}

async function checkChartFiles(tab: Tab): Promise<void> {
  assert.deepEqual(
    await tab.actions(),
    ["files", "sub"].map((name) => `create ${object(`ConfigMap/shop/${name}`)}`),
  );
  const plan = JSON.stringify(await tab.plan());
  for (const bytes of [LOGO, Buffer.from(`x${GREETING}`)]) assert.ok(plan.includes(bytes.toString("base64")), plan);
  assert.match(plan, /"files":"1"/);
}

async function applyAll(tab: Tab): Promise<void> {
  await tab.show("plan");
  await tab.press("Simulate the apply");
  await tab.press("Run to the end");
  assert.match(await tab.text(), /The apply succeeded[^]*The next plan is empty/);
}

test("the gallery's upgrade keeps its password, and a failed hook holds back the objects", async () => {
  await using tab = await Tab.open(`${url}#gallery=chart-upgrade`);
  const deployment = `update ${object("Deployment.apps/shop/web")}`;
  const dropped = `delete ${object("ConfigMap/shop/web-cache")}`;
  assert.deepEqual(await tab.actions(), [`create ${HOOK}`, dropped, deployment, "update web/release"]);
  assert.match(await tab.card(deployment).innerText(), /storefront:1\.4[^]*storefront:2\.0/);

  const hook = tab.card(`create ${HOOK}`);
  assert.doesNotMatch(await hook.innerText(), /restartPolicy/);
  await hook.getByRole("button", { name: "Manifest" }).click();
  assert.match(await hook.innerText(), /event: pre-upgrade[^]*restartPolicy: Never/);

  await tab.show("drift");
  assert.match(await tab.text(), /secretRef:\s+name: web-login/);
  await tab.show("state");
  const login = tab.card(object("Secret/shop/web-login"));
  await login.getByRole("button", { name: "Fields" }).click();
  assert.match(await login.innerText(), /^data\.PASSWORD\s+\(secret\)[^]*object\.data\.PASSWORD\s+\(secret\)/m);

  await tab.show("apply");
  await tab.arrange(HOOK, "Fail");
  await tab.press("Run to the end");
  assert.match(await tab.card(deployment).first().innerText(), /skipped/);
  await applyAll(tab);
  await tab.show("drift");
  assert.match(await tab.text(), /Clean/);
});

test("a hand edit of a chart's object shows as drift, and every view fits a narrow screen", async () => {
  await using tab = await Tab.open(`${url}#gallery=chart-upgrade`, { viewport: { width: 360, height: 700 } });
  await applyAll(tab);
  await tab.show("world");
  const card = tab.card(object("Deployment.apps/shop/web"));
  await card.getByRole("button", { name: "Fields" }).click();
  await card.getByLabel("spec.replicas", { exact: true }).fill("9");
  await tab.press("Save");
  for (const view of ["files", "plan", "graph", "apply", "state", "world", "drift"]) {
    await tab.show(view);
    const overflow = await tab.page
      .locator("html, #results")
      .evaluateAll((all) => all.map((element) => element.scrollWidth - element.clientWidth));
    assert.deepEqual(overflow, [0, 0], view);
  }
  assert.match(await tab.text(), /Drifted[^]*Deployment\.apps\/shop\/web[^]*spec\.replicas\s+2 → 9/);
});

test("a large chart takes a line for each object in the plan, and a box for each kind in the graph", async () => {
  const many = `{{ range until 30 }}\n${manifest("ConfigMap", "n{{ . }}", "data: { text: unfolded }")}{{ end }}`;
  const project = new Project()
    .write("caisson.yaml", stack("chart: ./chart, wait: true"))
    .write("chart/Chart.yaml", chartFile("many"))
    .write("chart/templates/a.yaml", `${many}\n${manifest("Service", "door", "")}`);
  await using tab = await Tab.open(url);
  await tab.drop(project.root);
  assert.doesNotMatch(await tab.text(), /unfolded/);
  const card = tab.card(`create ${object("ConfigMap/shop/n7")}`);
  await card.getByRole("button", { name: "Manifest" }).click();
  const yaml = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: n7\n  namespace: shop\ndata:\n  text: unfolded";
  assert.equal(await card.locator("pre").innerText(), yaml);
  await tab.show("graph");
  await tab.page.getByRole("group", { name: "stack web" }).waitFor();
  assert.deepEqual(await tab.page.locator(".node text").allTextContents(), [
    ...["each ConfigMap", "ConfigMap ×30 · create"],
    ...["door", "Service · create"],
  ]);
});

test("a renderer is downloaded only once a stack needs it", async () => {
  const site = await host(SITE);
  const downloaded = () => {
    const sizes = [...site.sent().keys()].map((file) => statSync(file).size);
    return ["helm", "kustomize"].filter((name) =>
      sizes.includes(statSync(`generated/${name}/component.core.wasm`).size),
    );
  };
  await using tab = await Tab.open(site.url);
  assert.deepEqual(downloaded(), []);
  const project = withChart(new Project()).write("a.yaml", manifest("ConfigMap", "a", ""));
  await tab.drop(join(project.root, "a.yaml"), join(project.root, "chart"));
  await tab.type(stack("manifests: [a.yaml]"));
  assert.deepEqual(await tab.actions(), [`create ${object("ConfigMap/shop/a")}`]);
  assert.deepEqual(downloaded(), ["kustomize"]);
  await tab.type(stack("chart: ./chart"));
  assert.deepEqual(downloaded(), ["helm", "kustomize"]);
});

test("a chart's files survive a drop, the editor, a link, an archive and an export", async () => {
  const project = withChart(new Project()).write("caisson.yaml", stack("chart: ./chart"));
  project.write(".caisson/key", "hush-key");
  await using tab = await Tab.open(url);
  await tab.drop(project.root);
  const list = tab.page.getByLabel("Open file");
  assert.doesNotMatch(await list.innerText(), /\.caisson/);
  await list.selectOption("chart/logo.png");
  assert.match(await tab.page.locator(".editor").innerText(), /8 bytes is not text/);
  for (const path of ["chart/.greeting.txt", "chart/templates/_a.tpl", "caisson.yaml"]) await list.selectOption(path);
  await tab.type(`${stack("chart: ./chart")}# edited\n`);
  await checkChartFiles(tab);

  await tab.press("Share");
  await using linked = await Tab.open(await tab.page.getByLabel("Link").inputValue());
  await checkChartFiles(linked);

  const fresh = withChart(new Project()).write("caisson.yaml", stack("chart: ./chart"));
  const address = await fresh.simulate();
  assert.doesNotMatch(await (await fetch(`${address}stack.json`)).text(), /hush/);
  await using served = await Tab.open(address);
  await checkChartFiles(served);

  // Helm applies no `.helmignore` to an archive, so the other file that the template counts goes instead.
  fresh.edit("chart/templates/a.yaml", "*.{bak,png}", "*.png").edit("caisson.yaml", "./chart", "./chart.tgz");
  const archive = fresh.pack("chart");
  await served.page.reload();
  await served.idle();
  await checkChartFiles(served);

  await linked.press("New file");
  await linked.page.getByLabel("Or files from your disk").setInputFiles(archive);
  await linked.idle();
  await linked.type(stack("chart: ./chart.tgz"));
  await checkChartFiles(linked);
});

test("a template's mistake is marked in place, and a runaway one gives an error", async () => {
  await using tab = await Tab.open(`${url}#gallery=chart-upgrade`);
  await tab.page.getByLabel("Open file").selectOption("chart/templates/service.yaml");
  await tab.type("# é\n{{ nonsense }}");
  assert.match(await tab.text(), /cannot be planned[^]*service\.yaml:2[^]*nonsense/);
  assert.match((await tab.page.locator(".cm-lintRange-error").first().textContent()) ?? "", /nonsense/);
  for (const runaway of [
    '{{ define "again" }}{{ include "again" . }}{{ end }}{{ include "again" . }}',
    "{{ range until 90000 }}{{ range until 90000 }}{{ end }}{{ end }}",
  ]) {
    await tab.type(runaway);
    assert.match(await tab.text(), /cannot be planned[^]*(limit|deep|stopped)/);
  }
  await tab.type("");
  assert.ok((await tab.actions()).includes(`delete ${object("Service/shop/web")}`));
});

test("a renderer that cannot start, traps or never returns gives an error, and is then tried afresh", async () => {
  const copy = new Project().copy(SITE).write("a.yaml", manifest("ConfigMap", "a", ""));
  const script = `assets/${readdirSync(join(SITE, "assets")).find((name) => name.startsWith("renderer-")) ?? ""}`;
  const original = copy.read(script);
  await using tab = await Tab.open((await host(copy.root)).url);
  await tab.drop(join(copy.root, "a.yaml"));
  let edits = 0;
  /** A Worker that starts after this runs the prelude first. */
  const planWith = async (prelude: string) => {
    copy.write(script, prelude + original);
    await tab.type(`${stack("manifests: [a.yaml]")}# ${(edits += 1)}`);
    return tab.text();
  };
  const cannotStart = "WebAssembly.compile = () => Promise.reject(new Error('damaged'));";
  const trapsAndThenLoops = `{
    const instantiate = WebAssembly.instantiate;
    let calls = 0;
    const misbehave = () => {
      while (calls > 0);
      calls += 1;
      throw new WebAssembly.RuntimeError("unreachable");
    };
    WebAssembly.instantiate = async (...given) => {
      const { exports } = await instantiate(...given);
      const name = Object.keys(exports).find((name) => /^caisson:.*#render$/.test(name));
      return { exports: name ? { ...exports, [name]: misbehave } : exports };
    };
  }`;
  assert.match(await planWith(cannotStart), /the kustomize component failed: damaged/);
  assert.match(await planWith(trapsAndThenLoops), /the kustomize component failed: .*unreachable/);
  assert.match(await planWith(""), /the kustomize component failed: it was stopped after 20 s/);
  assert.match(await planWith(""), /^1 to create/);
});

const SECRETIVE = `{{- $authority := genCA "shop" 365 }}
{{- $certificate := genSignedCert "web" nil nil 365 $authority }}
${manifest(
  "Secret",
  "login",
  `data:
  drawn: {{ randAlphaNum 24 | b64enc }}
  {{- $found := (lookup "v1" "Secret" "shop" "login").data }}
  found: {{ if .Release.IsUpgrade }}{{ required "lost" $found.found }}{{ else }}{{ randAlpha 9 | b64enc }}{{ end }}
  key: {{ $certificate.Key | b64enc }}
  given: {{ .Values.given | b64enc }}
  hashed: {{ .Values.word | sha256sum | b64enc }}
  own: {{ .Values.own | b64enc }}
  literal: aHVzaDQ=`,
)}
${manifest("ConfigMap", "named-{{ randAlpha 5 | lower }}", "data: { since: {{ now | unixEpoch | quote }} }")}
${manifest(
  "ConfigMap",
  "settings",
  `data:
  colour: {{ .Values.colour }}
  revision: {{ .Release.Revision | quote }}
  authority: {{ $authority.Cert | b64enc }}`,
)}
${manifest("Secret", "hook", "  annotations: { helm.sh/hook: 'pre-install,pre-upgrade' }\nstringData: { a: hush5 }")}`;

/** Once it is installed, this chart draws nothing. */
const LOOKED_UP =
  '{{ with lookup "v1" "Secret" "shop" "db" }}{{ .data.a }}{{ else }}{{ randAlpha 9 | b64enc }}{{ end }}';

const KUSTOMIZATION = `secretGenerator:
  - { name: one, literals: [a=hush6], envs: [b.env], files: [c=c.txt] }
  - { name: two, literals: [a=hush7] }
resources: [user.yaml]
`;

test("an export of applied charts and manifests has no secret, and plans only what really changes", async () => {
  const { url: server, driver } = await cluster();
  const chart = 'chart: ./chart, values: { given: "${TOKEN}", word: hush2, colour: red }';
  const others =
    "  db: { chart: ./db, namespace: shop }\n  base: { manifests: [base], namespace: shop }\nvariables: [{ name: TOKEN, secret: true }]\n";
  const user = `apiVersion: apps/v1
kind: Deployment
metadata: { name: user }
spec: { template: { spec: { containers: [{ name: a, envFrom: [{ secretRef: { name: one } }] }] } } }
`;
  const project = new Project({ TOKEN: "hush1" })
    .write("caisson.yaml", stack(chart, driver) + others)
    .write("chart/Chart.yaml", chartFile("own"))
    .write("chart/values.yaml", "own: hush3\n")
    .write("chart/templates/all.yaml", SECRETIVE)
    .write("db/Chart.yaml", chartFile("db"))
    .write("db/templates/a.yaml", manifest("Secret", "db", `data:\n  a: ${LOOKED_UP}`))
    .write("base/kustomization.yaml", KUSTOMIZATION)
    .write("base/user.yaml", user)
    .write("base/b.env", "B=hush8\n")
    .write("base/c.txt", "hush9")
    .run("apply", "--yes");
  await using tab = await Tab.open(await project.simulate());
  const check = async (expected: string[]) => {
    const login = await fetch(`${server}/api/v1/namespaces/shop/secrets/login`);
    const { data } = (await login.json()) as { data: Record<string, string> };
    const shipped = await (await fetch(new URL("stack.json", tab.page.url()))).text();
    const decoded = Object.values(data).map((entry) => atob(entry).trim().split("\n").at(-2) ?? atob(entry));
    for (const secret of ["hush", "aHVza", ...Object.values(data), ...decoded])
      assert.ok(!shipped.includes(secret), `the export holds ${secret}`);
    await tab.page.reload();
    await tab.idle();
    const { actions } = project.json("plan") as { actions: { action: string; resource: string }[] };
    assert.deepEqual(actions.map(({ action, resource }) => `${action} ${resource}`).sort(), expected);
    assert.deepEqual(await tab.actions(), expected);
  };
  await check([]);
  project.edit("caisson.yaml", "red", "blue");
  await check([`update ${HOOK}`, `update ${object("ConfigMap/shop/settings")}`, "update web/release"]);
  await applyAll(tab);
  project.run("apply", "--yes");
  await check([]);
});
