// The stack's files and inputs, with the problems found in them.

import { useState } from "preact/hooks";

import type { Diagnostic, Folder } from "../documents";
import { isBinary, pickedIn, sizeOfBinary, type Picked } from "../files";
import { Problems, count, type Props } from "../views/parts";
import { Editor } from "./Editor";

/** More files than this, as a chart has, are chosen from a list. */
const MOST_TABS = 6;

export function Files({ state, store }: Props) {
  const { files } = state.folder;
  const root = "caisson.yml" in files ? "caisson.yml" : "caisson.yaml";
  const paths = Object.keys(files).sort((a, b) => Number(b === root) - Number(a === root) || a.localeCompare(b));
  const [chosen, choose] = useState(root);
  const [panel, setPanel] = useState<"inputs" | "new">();
  const [reveal, setReveal] = useState<{ at: number }>();
  const path = paths.includes(chosen) ? chosen : root;
  const content = files[path] ?? "";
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
  const pick = (picked: Picked) => {
    store.add(picked);
    setPanel(undefined);
  };
  const remove = () =>
    store.edit({ files: Object.fromEntries(Object.entries(files).filter(([name]) => name !== path)) });

  return (
    <section class="pane files" id="files" aria-label="Files">
      <div class="bar">
        <Chooser paths={paths} open={path} diagnostics={diagnostics} onChoose={choose} />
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
      {panel === "new" && <NewFile onAdd={add} onPick={pick} />}
      {panel === "inputs" && <Inputs folder={state.folder} onEdit={(changes) => store.edit(changes)} />}
      {isBinary(content) ? (
        <p class="editor empty">
          This file of {count(sizeOfBinary(content), "byte")} is not text, and is kept as it is.
        </p>
      ) : (
        <Editor
          key={state.additions}
          path={path}
          text={content}
          diagnostics={diagnostics}
          reveal={reveal}
          onEdit={(text) => store.edit({ files: { ...store.state.folder.files, [path]: text } })}
        />
      )}
      {diagnostics && diagnostics.length > 0 && <Problems diagnostics={diagnostics} onPick={goTo} />}
    </section>
  );
}

interface ChooserProps {
  paths: string[];
  open: string;
  diagnostics: Diagnostic[] | undefined;
  onChoose: (path: string) => void;
}

function Chooser({ paths, open, diagnostics, onChoose }: ChooserProps) {
  const hasProblems = (path: string) => diagnostics?.some(({ file }) => file === path);
  if (paths.length > MOST_TABS) {
    return (
      <select
        class="code"
        aria-label="Open file"
        value={open}
        onChange={(event) => onChoose(event.currentTarget.value)}
      >
        {paths.map((path) => (
          <option key={path} value={path}>
            {hasProblems(path) ? `${path} (has problems)` : path}
          </option>
        ))}
      </select>
    );
  }
  return (
    <div class="tabs" role="group" aria-label="Open file">
      {paths.map((path) => (
        <button key={path} class="tab code" aria-pressed={path === open} onClick={() => onChoose(path)}>
          {path}
          {hasProblems(path) && <span class="dot" role="img" aria-label="has problems" />}
        </button>
      ))}
    </div>
  );
}

function NewFile({ onAdd, onPick }: { onAdd: (path: string) => void; onPick: (picked: Picked) => void }) {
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
      <label class="whole-row">
        Or files from your disk
        <input type="file" multiple onChange={(event) => onPick(pickedIn(event.currentTarget))} />
      </label>
      <label class="whole-row">
        Or a folder, such as a chart
        <input type="file" {...{ webkitdirectory: true }} onChange={(event) => onPick(pickedIn(event.currentTarget))} />
      </label>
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
