// Saves each view in light, dark and narrow, for a person to look at.

import { SITE, Tab, finish, host } from "./harness";

const folder = process.argv[2] ?? "../../target/screenshots";
const { url } = await host(SITE);
const looks = {
  light: { viewport: { width: 1280, height: 760 } },
  dark: { viewport: { width: 1280, height: 760 }, colorScheme: "dark" },
  narrow: { viewport: { width: 380, height: 760 } },
} as const;

for (const [look, options] of Object.entries(looks)) {
  await using tab = await Tab.open(`${url}#gallery=replace-cascade`, options);
  const save = (name: string) => tab.page.screenshot({ path: `${folder}/${look}-${name}.png` });
  const open = async (title: string) => {
    await tab.press("Gallery");
    await save("gallery");
    await tab.page.getByRole("button", { name: title }).click();
    await tab.idle();
  };
  await tab.page.getByRole("button", { name: "cluster: replace" }).click();
  await save("graph");
  await tab.show("plan");
  await save("plan");
  await tab.show("apply");
  await tab.arrange("token", "Crash at the create");
  await tab.press("Step");
  await save("step");
  await tab.press("Run to the end");
  await save("crash");
  for (const view of ["state", "world"]) {
    await tab.show(view);
    await save(view);
  }
  await open("Incomplete drift");
  await save("drift");
  await open("Protected gate");
  await save("gate");
  await open("Chart upgrade");
  for (const view of ["plan", "graph", "apply", "state", "world", "drift"]) {
    await tab.show(view);
    if (view === "graph") await tab.page.getByRole("group", { name: "stack web" }).waitFor();
    await save(`chart-${view}`);
  }
  await tab.show("plan");
  await tab.page.getByRole("button", { name: "Manifest" }).first().click();
  await save("chart-manifest");
  await open("Create-before-destroy");
  if (look === "narrow") await tab.show("files");
  await tab.press("Inputs");
  await save("problem");
}
await finish();
