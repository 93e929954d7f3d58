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
  driver: Grants & { location: string; config: unknown };
  typeName: string;
  prior?: unknown;
  config: unknown;
}

export type Question = { tag: "load"; val: Source } | { tag: "diff"; val: Comparison };

export interface Loaded {
  digest: string;
  builtIn: boolean;
  description: { name: string; types: { name: string }[] };
  exports: string[];
}

export type Answer =
  { tag: "loaded"; val: Loaded } | { tag: "difference" | "refused"; val: unknown } | { tag: "broken"; val: string };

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
