// What the engine has recorded.

import type { StateRecord } from "../documents";
import { holdsManifests } from "./generated";
import { Address, Card, Fields, Notes, Paged, Waiting, count, type Props } from "./parts";

export function State(props: Props) {
  const { inspection } = props.state;
  if (!inspection) return <Waiting {...props} />;
  const { records, intents, outputs, lock } = inspection;
  return (
    <>
      <div class="toolbar">
        <h2>
          {count(records.length, "record")} {lock && <span class="tag">locked</span>}
        </h2>
      </div>
      <Notes
        tone="warn"
        title="Open intents in the journal"
        notes={intents.map(({ resource, call }) => [resource, `its ${call} may have begun, and no result is recorded`])}
      />
      {records.length === 0 && <p class="empty">Nothing is recorded yet. Run an apply to fill the state.</p>}
      <Paged items={records} nameOf={(record) => record.address}>
        {(record) => <RecordCard key={`${record.address} ${record.id}`} record={record} />}
      </Paged>
      {outputs.length > 0 && (
        <section class="card">
          <header>
            <h3>Outputs</h3>
          </header>
          <Fields fields={outputs} />
        </section>
      )}
    </>
  );
}

function RecordCard({ record }: { record: StateRecord }) {
  const isFolded = holdsManifests(record.address);
  const header = (
    <>
      <h3 class="code">
        <Address text={record.address} />
      </h3>
      {(["deposed", "protected", "retained"] as const).map((flag) => record[flag] && <span class="tag">{flag}</span>)}
      {!isFolded && <span class="type">{record.type}</span>}
    </>
  );
  const configured = new Set(record.config.map(({ path }) => path));
  return (
    <Card label={record.address} header={header} folded={isFolded ? "Fields" : undefined}>
      <Fields
        fields={[
          { path: "id", value: record.id, secret: false, simulated: record.id.startsWith("simulated-") },
          ...record.config,
          ...record.outputs.filter(({ path }) => !configured.has(path)),
        ]}
      />
    </Card>
  );
}
