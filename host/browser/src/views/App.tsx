// The page: files on one side, and what the engine makes of them on the other.

import { Files } from "../editor/Files";
import { droppedIn } from "../files";
import { VIEWS, type Scenario } from "../scenario";
import { Apply } from "./Apply";
import { Drift } from "./Drift";
import { Graph } from "./Graph";
import { Header } from "./Header";
import { Plan } from "./Plan";
import { State } from "./State";
import { World } from "./World";
import { Prose, type Props } from "./parts";

// On a wide screen the files are always in view, beside the plan.
const PANELS = { files: Plan, plan: Plan, graph: Graph, apply: Apply, state: State, world: World, drift: Drift };

export function App({ own, ...props }: Props & { own: Scenario | undefined }) {
  const { state, store } = props;
  const { scenario, notice } = state;
  const Panel = PANELS[state.view];
  const onDragOver = (event: DragEvent) => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
  };
  // Captured, or the editor would paste a file as text.
  const onDrop = (event: DragEvent) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    event.stopPropagation();
    store.add(droppedIn(event.dataTransfer));
  };
  return (
    <div class="app" onDragOver={onDragOver} onDropCapture={onDrop}>
      <Header {...props} own={own} />
      <section class="scenario" aria-label="Scenario">
        <h2>{scenario.title}</h2>
        <p>
          <Prose text={scenario.summary} />{" "}
          {scenario.hint !== "" && (
            <span class="hint">
              <strong>Try:</strong> <Prose text={scenario.hint} />
            </span>
          )}
        </p>
      </section>
      {notice && (
        <p class={`notice ${notice.tone}`} role="alert">
          <span>
            <Prose text={notice.text} /> {notice.code && <code>{notice.code}</code>}
          </span>
          <button onClick={() => store.set({ notice: undefined })}>Dismiss</button>
        </p>
      )}
      <main key={state.opened} class={`showing-${state.view}`} aria-busy={state.busy}>
        <Files {...props} />
        <Tabs {...props} />
        <div class="pane results stack" id="results" role="tabpanel" aria-labelledby={`tab-${state.view}`} tabIndex={0}>
          <Panel {...props} />
        </div>
      </main>
    </div>
  );
}

function Tabs({ state, store }: Props) {
  const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLElement }) => {
    const tabs = [...event.currentTarget.querySelectorAll("button")].filter((tab) => tab.offsetParent !== null);
    const at = tabs.findIndex((tab) => tab === event.target);
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    tabs.at(to)?.focus();
    tabs.at(to)?.click();
  };
  return (
    <div class="bar views">
      <div class="tabs" role="tablist" aria-label="Views" onKeyDown={onKeyDown}>
        {VIEWS.map((view) => (
          <button
            key={view}
            id={`tab-${view}`}
            class="tab"
            role="tab"
            aria-selected={view === state.view}
            aria-controls={view === "files" ? "files" : "results"}
            tabIndex={view === state.view || (view === "plan" && state.view === "files") ? 0 : -1}
            onClick={() => store.show(view)}
          >
            {view}
          </button>
        ))}
      </div>
      <span class="spinner" aria-hidden="true" />
    </div>
  );
}
