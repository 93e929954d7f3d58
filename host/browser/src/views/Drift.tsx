// The drift check, the lock and its rollback.

import { useState } from "preact/hooks";

import type { Drift as Document } from "../documents";
import { Changes } from "./Changes";
import { holdsManifests } from "./generated";
import { Address, Callout, Notes, Paged, Prose, Refusal, Waiting, type Props, type Tone } from "./parts";

const VERDICTS: Record<Document["verdict"], [Tone, string, string]> = {
  clean: ["good", "Clean", "Every object was read, and matches its record and the files."],
  drifted: ["warn", "Drifted", "Something differs from what was last applied."],
  incomplete: ["bad", "Incomplete", "Not everything could be checked, so the stack is not called clean."],
};

const PLACES = { live: "by hand", definition: "in the files" };

export function Drift(props: Props) {
  const { state, store } = props;
  const { drift, locking } = state;
  const [force, setForce] = useState(false);
  if (!drift || store.paused) return <Waiting {...props} />;
  const lock = state.inspection?.lock;
  const refused = lock ? "The rollback was refused" : "The lock was refused";
  return (
    <>
      <div class="toolbar">
        <h2>Drift check</h2>
        {lock && (
          <label class="check">
            <input type="checkbox" checked={force} onChange={(event) => setForce(event.currentTarget.checked)} />
            Force
          </label>
        )}
        <button onClick={() => store.show("world")}>Change an object</button>
        <button class="primary" onClick={() => store.lock(lock ? { command: "rollback", force } : { command: "lock" })}>
          {lock ? "Roll the lock back" : "Lock the stack"}
        </button>
      </div>
      {locking && !locking.document && <Refusal title={refused} report={locking} />}
      {locking?.document?.outcome === "refused" && (
        <Callout tone="bad" title={refused}>
          <Paged items={locking.document.causes}>
            {(cause) => (
              <p>
                <Prose text={cause} />
              </p>
            )}
          </Paged>
        </Callout>
      )}
      {locking?.document?.outcome === "rolled_back" && <Callout tone="good" title="The lock was rolled back" />}
      {lock && (
        <Callout tone="plain" title="The stack is locked">
          <p>
            <Prose
              text={`Applies are refused. Set to retain: ${lock.retained.map((address) => `\`${address}\``).join(", ") || "nothing"}.`}
            />
          </p>
        </Callout>
      )}
      {drift.document ? (
        <Findings drift={drift.document} />
      ) : (
        <Refusal title="The check could not run" report={drift} />
      )}
    </>
  );
}

function Findings({ drift }: { drift: Document }) {
  const [tone, title, meaning] = VERDICTS[drift.verdict];
  const stacks = (all: Document["incomplete_stacks"]) =>
    all.map(({ stack, reason }): [string, string] => [stack === "." ? "root stack" : `stack ${stack}`, reason]);
  return (
    <>
      <Callout tone={tone} title={title}>
        <p>{meaning}</p>
      </Callout>
      <Notes tone="plain" title="Stacks that could not be fully checked" notes={stacks(drift.incomplete_stacks)} />
      <Notes tone="plain" title="Stacks that were read in part" notes={stacks(drift.partial_stacks)} />
      <Paged items={drift.changes} nameOf={(change) => change.resource}>
        {({ resource, kind, expected, change, reason, fields }) => (
          <article class={`card action ${expected ? "unchanged" : "update"}`} aria-label={`${kind} ${resource}`}>
            <header>
              <span class="badge">{kind}</span>
              <h3 class="code">
                <Address text={resource} />
              </h3>
              <span class="end muted">{expected ? "expected: the lock did it" : `${change} ${PLACES[kind]}`}</span>
            </header>
            {reason !== "" && (
              <p class="reason">
                <Prose text={reason} />
              </p>
            )}
            <Changes changes={fields} asYaml={holdsManifests(resource)} />
          </article>
        )}
      </Paged>
      <Notes
        tone="plain"
        title="Not looked at"
        notes={drift.unchecked.map(({ type, reason }): [string, string] => [type, reason])}
      />
    </>
  );
}
