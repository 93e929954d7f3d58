// An apply, one driver call at a time, with whatever goes wrong on the way.

import type { Action, Applied, Fault, Outcome, Report } from "../documents";
import { Gate, PlanBody, hasWork } from "./Plan";
import { Address, Badge, Callout, Notes, Paged, Problems, Prose, Refusal, Waiting, count, type Props } from "./parts";

type Choice = Omit<Fault, "resource">;

interface Row {
  action: Action;
  round: number;
  outcome: Outcome | undefined;
}

const MOST_OPEN_LOG = 12;
const STATUSES = {
  success: "done",
  error: "failed",
  delete_failed: "failed",
  skipped: "skipped",
  unrecorded: "unrecorded",
};

function choicesFor({ action }: Action): [string, Choice][] {
  if (!["create", "update", "replace", "delete"].includes(action)) return [];
  const failures: [string, Choice][] =
    action === "replace"
      ? [
          ["Fail its first call", { kind: "fail", call: null }],
          ["Fail the delete", { kind: "fail", call: "delete" }],
          ["Fail the create", { kind: "fail", call: "create" }],
          ["Crash at the create", { kind: "crash", call: "create" }],
        ]
      : [["Fail", { kind: "fail", call: null }]];
  return [
    ...failures,
    ["Conflict", { kind: "conflict", call: action === "replace" ? "create" : null }],
    ["Lose the reply", { kind: "lost_reply", call: null }],
    ["Cancel (Ctrl-C)", { kind: "cancel", call: null }],
    ["Crash the run", { kind: "crash", call: null }],
  ];
}

function rowsOf(rounds: Action[][], outcomes: Outcome[]): Row[] {
  const unclaimed = new Map<string, Outcome[]>();
  const key = ({ action, resource }: Action | Outcome) => `${action === "delete" ? "-" : "+"}${resource}`;
  for (const outcome of outcomes) unclaimed.set(key(outcome), [...(unclaimed.get(key(outcome)) ?? []), outcome]);
  return rounds.flatMap((actions, round) =>
    actions.map((action) => ({ action, round, outcome: unclaimed.get(key(action))?.shift() })),
  );
}

export function Apply(props: Props) {
  const { state, store } = props;
  const { apply } = state;
  const plan = state.plan?.document;
  if (!state.plan) return <Waiting {...props} />;
  if (!apply && !plan) return <Refusal title="There is no plan to apply" report={state.plan} />;
  const ended = apply !== undefined && !store.paused;
  const rows = apply ? rowsOf(apply.progress.rounds, apply.progress.outcomes) : rowsOf([plan?.actions ?? []], []);
  const canStep = store.paused || (!ended && !!plan && hasWork(plan) && plan.blocked.length === 0);
  return (
    <>
      <div class="toolbar">
        <h2>
          {apply
            ? `${apply.progress.outcomes.length} of ${count(rows.length, "action")} ended`
            : count(rows.length, "action")}
        </h2>
        <button disabled={!apply} onClick={() => store.rewind()}>
          Rewind
        </button>
        <button aria-disabled={!canStep} onClick={() => canStep && store.step(1)}>
          Step
        </button>
        <button class="primary" aria-disabled={!canStep} onClick={() => canStep && store.step(null)}>
          Run to the end
        </button>
      </div>
      {!apply && plan && <Gate {...props} plan={plan} />}
      {!apply && (
        <p class="muted">
          {canStep
            ? "Choose what goes wrong, then step through the driver calls."
            : "There is nothing to step through."}
        </p>
      )}
      {ended && <Verdict report={apply} />}
      <Paged items={rows} nameOf={(row) => row.action.resource}>
        {(row) => <ActionRow {...props} {...row} />}
      </Paged>
      {apply && apply.progress.log.length > 0 && <Log log={apply.progress.log} />}
      {ended && !state.busy && <NextPlan {...props} />}
    </>
  );
}

function ActionRow({ state, store, action, round, outcome }: Props & Row) {
  const { resource } = action;
  const { apply } = state;
  const waiting = apply?.progress.waiting.findIndex((call) => call.resource === resource) ?? -1;
  const ended = apply !== undefined && !store.paused;
  const isOpen = ended && state.inspection?.intents.some((intent) => intent.resource === resource);
  const isHalfDone =
    action.action === "replace" &&
    apply?.progress.log.some((call) => call.resource === resource && call.error === null);
  const idle = isHalfDone ? "half done" : ended ? "not reached" : "waiting";
  const pending = waiting === 0 ? `next: ${apply?.progress.waiting[0]?.call ?? ""}` : waiting > 0 ? "in flight" : idle;
  const status = outcome ? STATUSES[outcome.status] : isOpen ? "cut short" : pending;
  const choices = choicesFor(action);
  const fault = state.faults.get(resource);
  const pick = (label: string) => {
    const choice = choices.find(([name]) => name === label)?.[1];
    store.setFault(resource, choice && { ...choice, resource });
  };
  return (
    <article class={`card action ${action.action}`} aria-label={`${action.action} ${resource}`}>
      <header>
        <Badge action={action} />
        <h3 class="code">
          <Address text={resource} />
        </h3>
        {round > 0 && <span class="tag">round {round + 1}</span>}
        <span class="end">
          {apply && <span class={`status ${status.replace(/[: ].*/, "")}`}>{status}</span>}
          {!outcome && !ended && choices.length > 0 && (
            <select
              aria-label={`What happens to ${resource}`}
              class={fault ? "armed" : ""}
              value={
                choices.find(([, { kind, call }]) => kind === fault?.kind && call === fault.call)?.[0] ?? "Succeed"
              }
              onChange={(event) => pick(event.currentTarget.value)}
            >
              {["Succeed", ...choices.map(([label]) => label)].map((label) => (
                <option key={label}>{label}</option>
              ))}
            </select>
          )}
        </span>
      </header>
      {outcome?.error && (
        <p class="reason">
          <Prose text={outcome.error} />
        </p>
      )}
    </article>
  );
}

function Verdict({ report }: { report: Report<Applied> }) {
  const { document, phase, error, diagnostics } = report;
  if (phase === "crashed" || !document) {
    return (
      <Callout tone="bad" title="The run crashed">
        <p>
          The last call took effect, and nothing recorded it. Its intent is still in the journal, so the next run can
          settle it.
        </p>
      </Callout>
    );
  }
  if (error === "interrupted") {
    return (
      <Callout tone="warn" title="The apply was cancelled">
        <p>Calls that were in flight finished and were recorded. Nothing new was started.</p>
      </Callout>
    );
  }
  if (error !== null || diagnostics.some(({ severity }) => severity === "error"))
    return <Refusal title="The apply stopped" report={report} />;
  const failed = document.errors.length;
  const besides = document.errors.filter(
    ({ resource }) => !document.actions.some((action) => action.resource === resource),
  );
  return (
    <>
      <Callout
        tone={failed > 0 ? "bad" : "good"}
        title={failed > 0 ? `The apply ended with ${count(failed, "error")}` : "The apply succeeded"}
      >
        {diagnostics.length > 0 && <Problems diagnostics={diagnostics} />}
      </Callout>
      <Notes tone="bad" title="Other errors" notes={besides.map(({ resource, error }) => [resource, error])} />
      <Notes
        tone="warn"
        title="Not converged"
        notes={document.not_converged.map(({ resource }) => [resource, "still differs from its config"])}
      />
    </>
  );
}

function Log({ log }: { log: Report<Applied>["progress"]["log"] }) {
  const line = ({ call, resource, error }: (typeof log)[number], at: number) =>
    `${at + 1}. ${call} ${resource}${error === null ? "" : `: ${error}`}`;
  return (
    <details class="card" open={log.length <= MOST_OPEN_LOG}>
      <summary>{count(log.length, "driver call")}, in order</summary>
      <pre class="json">{log.map(line).join("\n")}</pre>
    </details>
  );
}

function NextPlan(props: Props) {
  const { state, store } = props;
  const plan = state.plan?.document;
  const remains = !!plan && (hasWork(plan) || plan.failed.length > 0);
  return (
    <section class="stack" aria-label="The next plan">
      <div class="toolbar">
        <h2>{remains || !plan ? "The next plan" : "The next plan is empty"}</h2>
        <button onClick={() => store.show("state")}>See the state</button>
        {remains && (
          <button class="primary" onClick={() => store.set({ apply: undefined })}>
            Simulate this one
          </button>
        )}
      </div>
      {remains && <PlanBody {...props} plan={plan} />}
      {state.plan && !plan && <Refusal title="The stack cannot be planned" report={state.plan} />}
    </section>
  );
}
