// Where a scenario comes from: the gallery, a shared link, or `caisson simulate`.

import type { Folder, Tampering } from "./documents";
import { toBase64 } from "./files";

export const VIEWS = ["files", "plan", "graph", "apply", "state", "world", "drift"] as const;
export type View = (typeof VIEWS)[number];

export interface Scenario {
  title: string;
  summary: string;
  /** What to try. */
  hint: string;
  view: View;
  folder: Folder;
  memory: string | null;
  /** Files that are applied first, and what then happens to the objects. */
  history?: { files: Folder["files"]; tampering: (Tampering & { owner: string })[] };
  /** Third-party drivers that lie beside the page, by `source`. */
  drivers?: Record<string, string>;
}

type About = Pick<Scenario, "title" | "summary" | "hint" | "view"> & {
  environment?: string;
  tampering?: (Tampering & { owner: string })[];
  /** The stack is applied as it is, having no earlier version. */
  applied?: boolean;
};

const LINK_FORMAT = 1;
const MOST_LINK_BYTES = 64 << 20;

const abouts = import.meta.glob<About>("/gallery/*/about.json", { eager: true, import: "default" });
const texts = import.meta.glob<string>("/gallery/*/*/**", {
  eager: true,
  exhaustive: true,
  query: "?raw",
  import: "default",
});

function filesUnder(folder: string): Folder["files"] {
  const inside = Object.entries(texts).filter(([path]) => path.startsWith(folder));
  return Object.fromEntries(inside.map(([path, text]) => [path.slice(folder.length), text]));
}

export const GALLERY = new Map(
  Object.entries(abouts).map(([path, { environment = null, tampering = [], applied, ...about }]) => {
    const root = path.replace("about.json", "");
    const [files, before] = [filesUnder(`${root}stack/`), filesUnder(`${root}before/`)];
    const scenario: Scenario = {
      ...about,
      folder: { files, variables: {}, overrides: { environment, value_files: [], sets: [] } },
      memory: null,
    };
    if (applied === true || Object.keys(before).length > 0) {
      scenario.history = { files: { ...files, ...before }, tampering };
    }
    return [root.replace(/^\/gallery\/\d+-|\/$/g, ""), scenario];
  }),
);

export function ofDroppedStack(files: Folder["files"]): Scenario {
  return {
    title: "Your folder",
    summary: "The files that you added, with an empty state. Nothing is uploaded, and no secret is withheld.",
    hint: "",
    view: "plan",
    folder: { files, variables: {}, overrides: { environment: null, value_files: [], sets: [] } },
    memory: null,
  };
}

export async function linkTo({ title, view, folder, memory }: Scenario): Promise<string> {
  const json = new Blob([JSON.stringify({ format: LINK_FORMAT, title, view, folder, memory })]);
  const packed = await new Response(json.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  const text = toBase64(new Uint8Array(packed));
  return new URL(`#s=${text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`, location.href).href;
}

async function unpack(text: string): Promise<unknown> {
  const packed = Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (each) => each.charCodeAt(0));
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      size += chunk.length;
      if (size > MOST_LINK_BYTES) output.error(new Error("too large"));
      else output.enqueue(chunk);
    },
  });
  return new Response(
    new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit),
  ).json();
}

const fieldsOf = (value: unknown) =>
  (typeof value === "object" && value !== null ? value : {}) as Record<string, unknown>;
const textOr = <T>(value: unknown, otherwise: T) => (typeof value === "string" ? value : otherwise);
const textsIn = (value: unknown) =>
  Object.fromEntries(
    Object.entries(fieldsOf(value)).filter((entry): entry is [string, string] => typeof entry[1] === "string"),
  );

/** Takes only what has the right shape, since anyone can write a link. */
function checked(given: unknown, summary: string): Scenario {
  const { format, title, view, folder, memory } = fieldsOf(given);
  if (format !== LINK_FORMAT) throw new Error("This scenario was made by another version of the simulator.");
  const { files, variables, overrides } = fieldsOf(folder);
  const { environment, value_files, sets } = fieldsOf(overrides);
  return {
    title: textOr(title, "Shared scenario"),
    summary,
    hint: "",
    view: VIEWS.find((known) => known === view) ?? "plan",
    folder: {
      files: textsIn(files),
      variables: textsIn(variables),
      overrides: {
        environment: textOr(environment, null),
        value_files: Object.values(textsIn(value_files)),
        sets: Object.values(textsIn(sets)),
      },
    },
    memory: textOr(memory, null),
  };
}

/** The stack that `caisson simulate` put beside the page, if any. */
export async function shipped(): Promise<Scenario | undefined> {
  const response = await fetch("stack.json");
  // From `caisson simulate`, when the stack has been broken since it started.
  if (response.status === 409) throw new Error(await response.text());
  const given: unknown = response.ok ? await response.json() : null;
  if (given === null) return undefined;
  const summary = "Your stack and its recorded state, with stand-ins for secrets. Nothing here reaches a real system.";
  return { ...checked(given, summary), drivers: textsIn(fieldsOf(given).drivers) };
}

export async function fromAddress(hash: string): Promise<Scenario | undefined> {
  const parameters = new URLSearchParams(hash.slice(1));
  const [name, packed] = [parameters.get("gallery"), parameters.get("s")];
  if (name !== null && !GALLERY.has(name)) throw new Error(`The gallery has no scenario named “${name}”.`);
  if (packed === null) return GALLERY.get(name ?? "");
  const given = await unpack(packed).catch(() => {
    throw new Error("This link is damaged or was cut short. Ask for it again.");
  });
  return checked(given, "A shared scenario, with the files, state and objects that its sender had.");
}
