// Field changes, with a line diff for text of several lines.

import { diffLines } from "diff";

import type { Change } from "../documents";
import { shown } from "./parts";
import { toYaml } from "./yaml";

const CONTEXT_LINES = 3;
const DIFF_LIMIT_MS = 50;
const FIRST_FIELDS = ["apiVersion", "kind", "metadata"];
const STAND_INS: unknown[] = ["(known after apply)", "(secret)"];

export function Changes({ changes, asYaml = false }: { changes: Change[]; asYaml?: boolean }) {
  if (changes.length === 0) return null;
  return (
    <dl class="fields">
      {changes.map((change) => (
        <div key={change.path}>
          <dt>{change.path}</dt>
          <dd>
            <Sides change={change} asYaml={asYaml} />
            {change.force_new && <span class="tag replace">forces replacement</span>}
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** Shows the fields of an object that comes or goes as one document. */
export function Manifest({ changes }: { changes: Change[] }) {
  const place = ({ path }: Change) => (FIRST_FIELDS.includes(path) ? FIRST_FIELDS.indexOf(path) : FIRST_FIELDS.length);
  const fields = changes
    .toSorted((a, b) => place(a) - place(b))
    .map((change) => [change.path, change.new ?? change.old]);
  return (
    <pre class="json manifest" tabIndex={0}>
      {toYaml(Object.fromEntries(fields))}
    </pre>
  );
}

function Sides({ change, asYaml }: { change: Change; asYaml: boolean }) {
  const isStandIn = (value: unknown) => (change.unknown || change.secret) && STAND_INS.includes(value);
  const document = (value: unknown) => (asYaml ? toYaml(value) : JSON.stringify(value, null, 2));
  const text = (value: unknown) => (typeof value === "object" ? document(value) : shown(value));
  const sides = [change.old, change.new];
  if (sides.some((value) => text(value).trimEnd().includes("\n"))) {
    const [before = "", after = ""] = sides.map((value) => (value === null ? "" : text(value)));
    return <Lines before={before} after={after} />;
  }
  // A driver may list a field that stays, to tell what the other changes belong to.
  if (!change.secret && !change.unknown && change.old !== null && change.old === change.new)
    return <span>{JSON.stringify(change.new)}</span>;
  const side = (value: unknown, style: string) =>
    isStandIn(value) ? <span class="muted">{shown(value)}</span> : <span class={style}>{JSON.stringify(value)}</span>;
  return (
    <>
      {change.old !== null && side(change.old, "removed")}
      {change.old !== null && <span class="muted"> → </span>}
      {change.new === null ? <span class="muted">(absent)</span> : side(change.new, "added")}
    </>
  );
}

function Lines({ before, after }: { before: string; after: string }) {
  const parts = diffLines(before, after, { timeout: DIFF_LIMIT_MS }) ?? [
    { value: before, added: false, removed: true },
    { value: after, added: true, removed: false },
  ];
  return (
    <div class="lines">
      {parts.map(({ value, added, removed }, at) => {
        const [style, sign] = added ? ["added", "+"] : removed ? ["removed", "-"] : ["muted", " "];
        const lines = value.replace(/\n$/, "").split("\n");
        const folded = lines.length - 2 * CONTEXT_LINES;
        if (!added && !removed && folded > 1) lines.splice(CONTEXT_LINES, folded, `… ${folded} unchanged lines`);
        return (
          <div key={at} class={style}>
            {lines.map((line) => `${sign} ${line}`).join("\n")}
          </div>
        );
      })}
    </div>
  );
}
