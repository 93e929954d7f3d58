// The JSON that the engine takes and gives.

export interface Folder {
  files: Record<string, string>;
  variables: Record<string, string>;
  overrides: { environment: string | null; value_files: string[]; sets: string[] };
}

export interface Choices {
  destroy: boolean;
  replace: string[];
  allow_replace: string[];
}

export interface Diagnostic {
  severity: "error" | "warning";
  message: string;
  help: string | null;
  file: string | null;
  line: number | null;
  range?: [number, number];
}

export type ActionKind = "create" | "update" | "replace" | "delete" | "move" | "import" | "forget" | "record";

export interface Change {
  path: string;
  old: unknown;
  new: unknown;
  force_new: boolean;
  unknown: boolean;
  secret: boolean;
}

export interface Action {
  action: ActionKind;
  resource: string;
  type: string;
  changes: Change[];
  reason: string;
  moved_from: string | null;
  create_first: boolean;
  conditional: boolean;
  deposed: boolean;
}

export interface Note {
  resource: string;
  reason: string;
}

export interface Plan {
  actions: Action[];
  deferred: Note[];
  held_back: Note[];
  failed: Note[];
  recovery: Note[];
  blocked: { resource: string; action: ActionKind }[];
  driver_changes: {
    driver: string;
    old_digest: string | null;
    new_digest: string;
    grants_added: string[];
    grants_removed: string[];
  }[];
  outputs: Change[];
  unchanged: number;
}

export interface GraphNode {
  address: string;
  type: string;
  lookup: boolean;
  deferred: boolean;
  dependencies: string[];
}

export interface Outcome {
  resource: string;
  action: ActionKind;
  status: "success" | "error" | "delete_failed" | "skipped" | "unrecorded";
  error: string | null;
}

export interface Applied {
  actions: Outcome[];
  errors: { resource: string; action: string; error: string }[];
  not_converged: { resource: string }[];
  deferred: Note[];
}

export interface Drift {
  verdict: "clean" | "drifted" | "incomplete";
  changes: {
    resource: string;
    kind: "live" | "definition";
    expected: boolean;
    change: "added" | "modified" | "removed";
    reason: string;
    fields: Change[];
  }[];
  incomplete_stacks: { stack: string; reason: string }[];
  partial_stacks: { stack: string; reason: string }[];
  unchecked: { type: string; reason: string }[];
}

export interface Locking {
  outcome: "locked" | "already_locked" | "rolled_back" | "not_locked" | "refused";
  causes: string[];
}

export type Mutation = "create" | "update" | "delete" | "replace";

export interface DriverCall {
  resource: string;
  call: Mutation;
}

export interface Fault {
  resource: string;
  call: Mutation | null;
  kind: "fail" | "conflict" | "lost_reply" | "cancel" | "crash";
}

export interface Report<Document> {
  /** What the same command prints with `--json`. */
  document: Document | null;
  error: string | null;
  diagnostics: Diagnostic[];
  phase: "paused" | "crashed" | "finished";
  progress: {
    rounds: Action[][];
    waiting: DriverCall[];
    outcomes: Outcome[];
    log: (DriverCall & { error: string | null; faulted: boolean })[];
  };
}

export interface Field {
  path: string;
  value: unknown;
  secret: boolean;
  simulated: boolean;
}

export interface StateRecord {
  address: string;
  type: string;
  id: string;
  deposed: boolean;
  protected: boolean;
  retained: boolean;
  dependencies: string[];
  config: Field[];
  outputs: Field[];
}

export interface WorldObject {
  /** How commands name it. */
  name: object;
  id: string;
  type: string;
  owner: string | null;
  hidden: boolean;
  config: Field[];
  outputs: Field[];
}

export interface Inspection {
  records: StateRecord[];
  intents: DriverCall[];
  outputs: Field[];
  lock: { phase: string; retained: string[] } | null;
  objects: WorldObject[];
}

/** A change to an object, made behind the engine's back. */
export type Tampering =
  { command: "edit"; path: string; value: unknown } | { command: "remove" } | { command: "hide"; hidden: boolean };

export type Command =
  | ({ command: "open" } & Folder)
  | { command: "restore"; memory: string | null }
  | { command: "save" | "tidy" | "inspect" | "graph" | "drift" | "lock" }
  | { command: "rollback"; force: boolean }
  | ({ command: "plan" | "apply" } & Partial<Choices>)
  | { command: "step"; calls: number | null; faults: Fault[] }
  | (Tampering & { object: object });
