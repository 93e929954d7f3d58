// The plan, with its diffs and reasons.

import { useState } from "preact/hooks";

import type { Action, Note, Plan as Document } from "../documents";
import { Changes, Manifest } from "./Changes";
import { holdsManifests } from "./generated";
import { Address, Badge, Callout, Card, Notes, Paged, Prose, Refusal, Waiting, count, type Props } from "./parts";

const pairs = (notes: Note[]) => notes.map(({ resource, reason }): [string, string] => [resource, reason]);

export const hasWork = (plan: Document) =>
  [plan.actions, plan.deferred, plan.recovery, plan.outputs].some((list) => list.length > 0);

export function Plan(props: Props) {
  const { state, store } = props;
  const [asJson, setAsJson] = useState(false);
  if (!state.plan || store.paused) return <Waiting {...props} />;
  const plan = state.plan.document;
  return (
    <>
      <div class="toolbar">
        <h2>{plan ? <Summary plan={plan} /> : "No plan"}</h2>
        <label class="check">
          <input
            type="checkbox"
            checked={state.choices.destroy}
            onChange={(event) => store.choose({ destroy: event.currentTarget.checked })}
          />
          Destroy
        </label>
        <button aria-pressed={asJson} disabled={!plan} onClick={() => setAsJson(!asJson)}>
          JSON
        </button>
        <button
          class="primary"
          disabled={!plan || !hasWork(plan)}
          onClick={() => {
            store.set({ apply: undefined });
            store.show("apply");
          }}
        >
          Simulate the apply
        </button>
      </div>
      <Flags {...props} />
      {!plan ? (
        <Refusal title="The stack cannot be planned" report={state.plan} />
      ) : asJson ? (
        <pre class="card json" aria-label="Plan as JSON" tabIndex={0}>
          {JSON.stringify(plan, null, 2)}
        </pre>
      ) : (
        <PlanBody {...props} plan={plan} />
      )}
    </>
  );
}

function Summary({ plan }: { plan: Document }) {
  const counts = new Map<string, number>();
  for (const { action } of plan.actions) counts.set(action, (counts.get(action) ?? 0) + 1);
  return (
    <span class="summary">
      {!hasWork(plan) && plan.failed.length === 0 && <span>No changes</span>}
      {[...counts].map(([action, number]) => (
        <span key={action} class={`ink ${action}`}>
          {number} to {action}
        </span>
      ))}
      {plan.actions.length === 0 && plan.outputs.length > 0 && (
        <span>{count(plan.outputs.length, "output")} to record</span>
      )}
      {plan.recovery.length > 0 && <span>{plan.recovery.length} to recover</span>}
      {plan.deferred.length > 0 && <span>{plan.deferred.length} deferred</span>}
      {plan.unchanged > 0 && <span class="muted">{plan.unchanged} unchanged</span>}
    </span>
  );
}

/** The command-line flags that the user's clicks stand for. */
function Flags({ state, store }: Props) {
  const flags = (["replace", "allow_replace"] as const).filter((flag) => state.choices[flag].length > 0);
  return flags.map((flag) => (
    <p key={flag} class="muted">
      With <code>{`--${flag.replace("_", "-")}=${state.choices[flag].join(",")}`}</code>{" "}
      <button class="link" onClick={() => store.choose({ [flag]: [] })}>
        Remove
      </button>
    </p>
  ));
}

export function Gate({ state, store, plan }: Props & { plan: Document }) {
  if (plan.blocked.length === 0) return null;
  const allow = (resource: string) => store.choose({ allow_replace: [...state.choices.allow_replace, resource] });
  return (
    <Callout tone="bad" title="The protected gate refuses this plan">
      <Paged items={plan.blocked}>
        {({ resource, action }) => (
          <p class="row">
            <span>
              <strong class="code">{resource}</strong> is protected, and the plan would {action} it.
            </span>
            <button aria-label={`Allow ${resource}`} onClick={() => allow(resource)}>
              Allow
            </button>
          </p>
        )}
      </Paged>
    </Callout>
  );
}

export function PlanBody(props: Props & { plan: Document }) {
  const { plan } = props;
  const drivers = plan.driver_changes.flatMap(({ driver, old_digest, new_digest, grants_added, grants_removed }) => {
    const code = old_digest === null ? ["first use"] : old_digest === new_digest ? [] : ["new code"];
    const grants = [
      ...grants_added.map((grant) => `gains \`${grant}\``),
      ...grants_removed.map((grant) => `loses \`${grant}\``),
    ];
    return { resource: driver, reason: [...code, ...grants].join(", ") };
  });
  return (
    <>
      <Gate {...props} />
      <Notes tone="bad" title="Could not be planned" notes={pairs(plan.failed)} />
      <Notes tone="warn" title="Left open by an interrupted run" notes={pairs(plan.recovery)} />
      <Paged items={plan.actions} nameOf={(action) => action.resource}>
        {(action) => <ActionCard key={`${action.action} ${action.resource} ${action.deposed}`} action={action} />}
      </Paged>
      <Notes tone="warn" title="Deferred until this round is applied" notes={pairs(plan.deferred)} />
      <Notes tone="plain" title="Held back" notes={pairs(plan.held_back)} />
      {plan.outputs.length > 0 && (
        <section class="card">
          <header>
            <h3>Outputs</h3>
          </header>
          <Changes changes={plan.outputs} />
        </section>
      )}
      <Notes tone="plain" title="Drivers" notes={pairs(drivers)} />
      {!hasWork(plan) && plan.failed.length === 0 && (
        <p class="empty">Everything matches the files. Edit one, or change an object by hand under World.</p>
      )}
    </>
  );
}

export function ActionCard({ action }: { action: Action }) {
  const isGenerated = holdsManifests(action.resource);
  // A chart makes dozens of objects, whose manifests would bury the rest of the plan.
  const isFolded = isGenerated && action.reason === "" && ["create", "delete", "forget"].includes(action.action);
  const event = action.type.endsWith(".hooks") && action.changes.find(({ path }) => path === "event")?.new;
  const header = (
    <>
      <Badge action={action} />
      <h3 class="code">
        <Address text={action.resource} />
      </h3>
      {action.conditional && <span class="tag">decided during the apply</span>}
      {action.deposed && <span class="tag">deposed object</span>}
      {action.moved_from !== null && <span class="tag">was {action.moved_from}</span>}
      {typeof event === "string" && <span class="tag">{event}</span>}
      {!isGenerated && <span class="type">{action.type}</span>}
    </>
  );
  return (
    <Card
      label={`${action.action} ${action.resource}`}
      style={`action ${action.action}`}
      header={header}
      folded={isFolded ? "Manifest" : undefined}
    >
      {action.reason !== "" && (
        <p class="reason">
          <Prose text={action.reason} />
        </p>
      )}
      {isFolded ? <Manifest changes={action.changes} /> : <Changes changes={action.changes} asYaml={isGenerated} />}
    </Card>
  );
}
