// The simulated objects, which the user can change behind the engine's back.

import { useState } from "preact/hooks";

import type { Field, Tampering, WorldObject } from "../documents";
import { holdsManifests } from "./generated";
import { Address, Card, Fields, Paged, Waiting, count, shown, type Props } from "./parts";

export function World(props: Props) {
  const { state, store } = props;
  if (!state.inspection) return <Waiting {...props} />;
  const { objects } = state.inspection;
  return (
    <>
      <div class="toolbar">
        <h2>{count(objects.length, "simulated object")}</h2>
        <button class="primary" disabled={objects.length === 0} onClick={() => store.show("drift")}>
          Check for drift
        </button>
      </div>
      {objects.length === 0 ? (
        <p class="empty">Nothing exists yet. Run an apply to make some objects.</p>
      ) : (
        <p class="muted">Change an object by hand, as someone might in a console. The engine is not told.</p>
      )}
      <Paged items={objects} nameOf={(object) => object.owner ?? object.id}>
        {(object) => (
          <ObjectCard
            key={JSON.stringify(object.name)}
            object={object}
            tamper={(change) => store.tamper(object.name, change)}
          />
        )}
      </Paged>
    </>
  );
}

function ObjectCard({ object, tamper }: { object: WorldObject; tamper: (change: Tampering) => void }) {
  const name = object.owner ?? object.id;
  const isFolded = holdsManifests(name);
  const header = (
    <>
      <h3 class="code">
        <Address text={name} />
      </h3>
      {object.owner === null && <span class="tag update">not in the state</span>}
      {!isFolded && <span class="muted code">{object.type}</span>}
      <span class="end">
        <label class="check">
          <input
            type="checkbox"
            checked={object.hidden}
            onChange={(event) => tamper({ command: "hide", hidden: event.currentTarget.checked })}
          />
          Deny reading
        </label>
        <button onClick={() => tamper({ command: "remove" })}>Delete</button>
      </span>
    </>
  );
  return (
    <Card label={name} header={header} folded={isFolded ? "Fields" : undefined}>
      <div class="fields">
        {object.config.map((field) => (
          <FieldEditor
            key={field.path}
            field={field}
            onSave={(value) => tamper({ command: "edit", path: field.path, value })}
          />
        ))}
      </div>
      {object.outputs.length > 0 && <Fields fields={object.outputs} />}
    </Card>
  );
}

/** A text stays a text. Anything else is read as JSON where it is valid. */
function parse(text: string, old: unknown): unknown {
  try {
    return typeof old === "string" ? text : JSON.parse(text);
  } catch {
    return text;
  }
}

function FieldEditor({ field, onSave }: { field: Field; onSave: (value: unknown) => void }) {
  const [draft, setDraft] = useState<string>();
  const text = draft ?? (field.secret ? "" : shown(field.value));
  const save = () => {
    onSave(parse(text, field.value));
    setDraft(undefined);
  };
  return (
    <div>
      <span class="muted">{field.path}</span>
      <span class="row">
        <textarea
          aria-label={field.path}
          rows={Math.min(text.trimEnd().split("\n").length, 8)}
          placeholder={field.secret ? "(secret)" : ""}
          spellcheck={false}
          value={text}
          onInput={(event) => setDraft(event.currentTarget.value)}
        />
        {draft !== undefined && <button onClick={save}>Save</button>}
      </span>
    </div>
  );
}
