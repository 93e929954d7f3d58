// Times the plan of 1,000 resources in the page, and the longest that the page could not respond meanwhile.

import { SITE, Tab, finish, host } from "./harness";

const RUNS = 5;
const stack = (run: number) => `name: many
drivers: { fs: { allow: { write: [out] } }, random: {} }
resources:
  cluster: { type: random.id, config: { bytes: 4 } }
  file:
    type: fs.file
    forEach: '\${[for number in range(999) : "n\${number}"]}'
    config: { path: "out/\${each.key}", content: "${run} \${cluster.hex}" }
`;

async function measure(tab: Tab, label: string, firstRun: number): Promise<void> {
  const times = [];
  await tab.page.evaluate(`window.longest = 0;
    new PerformanceObserver((tasks) => tasks.getEntries().forEach((task) => (longest = Math.max(longest, task.duration))))
      .observe({ type: "longtask" })`);
  for (let run = firstRun; run < firstRun + RUNS; run += 1) {
    const start = performance.now();
    await tab.type(stack(run));
    times.push(Math.round(performance.now() - start));
  }
  const longest = await tab.page.evaluate<number>("longest");
  console.log(
    `${label} (${(await tab.text()).split("\n")[0] ?? ""}): ${times.join(", ")} ms; longest task over 50 ms: ${longest} ms`,
  );
}

{
  await using tab = await Tab.open((await host(SITE)).url);
  await measure(tab, "from a keystroke to the plan, with no state", 0);
  await tab.press("Simulate the apply");
  const start = performance.now();
  await tab.press("Run to the end");
  console.log(`the apply and the plan after it: ${Math.round(performance.now() - start)} ms`);
  await tab.show("plan");
  await measure(tab, "the same with 1,000 records", RUNS);
}
await finish();
