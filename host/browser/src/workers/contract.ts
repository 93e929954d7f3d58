// The parts of `wit/simulator` that the workers look at. The rest passes through unread.

export interface Source {
  location: string;
  sha256?: string;
}

export interface Grants {
  read: string[];
  write: string[];
}

export interface Comparison {
  typeName: string;
  definition?: string;
  prior?: unknown;
  config: unknown;
}

export type Request =
  { tag: "diff"; val: Comparison } | { tag: "list-types"; val?: string } | { tag: "describe-type"; val: string };

export interface Call {
  driver: Grants & { location: string; config: unknown };
  request: Request;
}

export type Question = { tag: "load"; val: Source } | { tag: "call"; val: Call };

export interface Loaded {
  digest: string;
  builtIn: boolean;
  description: { name: string; types: { name: string }[] };
  exports: string[];
}

export type Answer =
  | { tag: "loaded"; val: Loaded }
  | { tag: "difference" | "type-page" | "entry" | "refused"; val: unknown }
  | { tag: "broken"; val: string };

export type Turn = { tag: "questions"; val: Question[] } | { tag: "report"; val: string };

export interface Session {
  run(command: string): Turn;
  resume(answers: Answer[]): Turn;
}

export interface Resources {
  describe(): Loaded["description"];
  configure(config: unknown): void;
  diff(typeName: string, prior: unknown, config: unknown): unknown;
}

export interface Catalog {
  listTypes(page: string | undefined): unknown;
  describeType(typeName: string): unknown;
  restoreType(typeName: string, definition: string): void;
}
