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

export interface Job {
  renderer: string;
  request: string;
  files: { path: string; bytes: Uint8Array }[];
}

export type DriverQuestion = { tag: "load"; val: Source } | { tag: "call"; val: Call };
export type Question = DriverQuestion | { tag: "render"; val: Job };

export interface Loaded {
  digest: string;
  builtIn: boolean;
  description: { name: string; configSchema: string; types: { name: string }[] };
  exports: string[];
}

export type Answer =
  | { tag: "loaded"; val: Loaded }
  | { tag: "difference" | "type-page" | "entry" | "refused"; val: unknown }
  | { tag: "broken" | "rendered"; val: string };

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

export interface Rendering {
  render(request: string, files: Job["files"]): string;
}

export interface Catalog {
  configureCatalog(config: unknown, texts: { name: string; text: string }[]): void;
  listTypes(page: string | undefined): unknown;
  describeType(typeName: string): unknown;
  restoreType(typeName: string, definition: string): void;
}
