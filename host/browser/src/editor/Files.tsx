// The stack's files and inputs, with the problems found in them.

import { useState } from "preact/hooks";

import type { Diagnostic, Folder } from "../documents";
import { Problems, type Props } from "../views/parts";
import { Editor } from "./Editor";

export function Files({ state, store }: Props) {
  const { files } = state.folder;
  const root = "caisson.yml" in files ? "caisson.yml" : "caisson.yaml";
  const paths = Object.keys(files).sort((a, b) => Number(b === root) - Number(a === root) || a.localeCompare(b));
  const [chosen, choose] = useState(root);
  const [panel, setPanel] = useState<"inputs" | "new">();
  const [reveal, setReveal] = useState<{ at: number }>();
  const path = paths.includes(chosen) ? chosen : root;
  const diagnostics = state.plan?.diagnostics;

  const toggle = (name: typeof panel) => setPanel(panel === name ? undefined : name);
  const goTo = ({ file, range }: Diagnostic) => {
    choose(file ?? path);
    setReveal({ at: range?.[0] ?? 0 });
  };
  const add = (name: string) => {
    store.edit({ files: { [name]: "", ...files } });
    choose(name);
    setPanel(undefined);
    setReveal({ at: 0 });
  };
  const remove = () =>
    store.edit({ files: Object.fromEntries(Object.entries(files).filter(([name]) => name !== path)) });

  return (
    <section class="pane files" id="files" aria-label="Files">
      <div class="bar">
        <div class="tabs" role="group" aria-label="Open file">
          {paths.map((name) => (
            <button key={name} class="tab code" aria-pressed={name === path} onClick={() => choose(name)}>
              {name}
              {diagnostics?.some(({ file }) => file === name) && (
                <span class="dot" role="img" aria-label="has problems" />
              )}
            </button>
          ))}
        </div>
        <div>
          {path !== root && (
            <button class="quiet" aria-label={`Delete ${path}`} onClick={remove}>
              Delete
            </button>
          )}
          <button class="quiet" aria-expanded={panel === "new"} onClick={() => toggle("new")}>
            New file
          </button>
          <button class="quiet" aria-expanded={panel === "inputs"} onClick={() => toggle("inputs")}>
            {state.folder.overrides.environment ? `Inputs: ${state.folder.overrides.environment}` : "Inputs"}
          </button>
        </div>
      </div>
      {panel === "new" && <NewFile onAdd={add} />}
      {panel === "inputs" && <Inputs folder={state.folder} onEdit={(changes) => store.edit(changes)} />}
      <Editor
        path={path}
        text={files[path] ?? ""}
        diagnostics={diagnostics}
        reveal={reveal}
        onEdit={(text) => store.edit({ files: { ...store.state.folder.files, [path]: text } })}
      />
      {diagnostics && diagnostics.length > 0 && <Problems diagnostics={diagnostics} onPick={goTo} />}
    </section>
  );
}

function NewFile({ onAdd }: { onAdd: (path: string) => void }) {
  const [path, setPath] = useState("");
  const submit = (event: Event) => {
    event.preventDefault();
    onAdd(path.trim().replace(/^(\.\/)+/, ""));
  };
  return (
    <form class="panel" onSubmit={submit}>
      <label>
        Path
        <input
          required
          pattern=".*[^\s\/.]\s*"
          placeholder="db/caisson.yaml"
          onInput={(event) => setPath(event.currentTarget.value)}
        />
      </label>
      <button>Add</button>
    </form>
  );
}

const lines = (text: string) => text.split("\n").filter((line) => line.trim() !== "");

function Inputs({ folder, onEdit }: { folder: Folder; onEdit: (changes: Partial<Folder>) => void }) {
  // The fields keep what is typed, even while it is not yet a whole line.
  const [{ overrides, variables }] = useState(folder);
  const override = (changes: Partial<Folder["overrides"]>) =>
    onEdit({ overrides: { ...folder.overrides, ...changes } });
  // A value of several lines cannot be shown one to a line, so it is kept as it is.
  const long = Object.entries(variables).filter(([, value]) => value.includes("\n"));
  const short = Object.entries(variables).filter(([, value]) => !value.includes("\n"));
  const setVariables = (text: string) => {
    const typed = lines(text).map((line): [string, string] => [
      line.replace(/=.*/, "").trim(),
      line.replace(/^[^=]*=?/, ""),
    ]);
    onEdit({ variables: Object.fromEntries([...long, ...typed]) });
  };
  const list = (label: string, example: string, given: string[], set: (text: string) => void) => (
    <label>
      {label}
      <textarea
        rows={2}
        placeholder={example}
        defaultValue={given.join("\n")}
        onInput={(event) => set(event.currentTarget.value)}
      />
    </label>
  );
  return (
    <div class="panel">
      <label>
        Environment (--env)
        <input
          defaultValue={overrides.environment ?? ""}
          onInput={(event) => override({ environment: event.currentTarget.value.trim() || null })}
        />
      </label>
      {list(
        "Variables",
        "NAME=value",
        short.map((entry) => entry.join("=")),
        setVariables,
      )}
      {list("Values files (-f)", "extra.yaml", overrides.value_files, (text) => override({ value_files: lines(text) }))}
      {list("Values (--set)", "path=value", overrides.sets, (text) => override({ sets: lines(text) }))}
    </div>
  );
}
