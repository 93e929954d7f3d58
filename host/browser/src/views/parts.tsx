// Pieces that several views share.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import type { Action, Diagnostic, Field, Report } from "../documents";
import type { State, Store } from "../store";
import { objectNameOf } from "./generated";

export interface Props {
  state: State;
  store: Store;
}

export type Tone = "good" | "warn" | "bad" | "plain";

const PAGE = 50;
const SYMBOLS = {
  create: "+",
  update: "~",
  replace: "-/+",
  delete: "-",
  move: "→",
  import: "←",
  forget: "×",
  record: "=",
};

export const count = (number: number, noun: string) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const shown = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
export const symbol = (action: Action) => (action.create_first ? "+/-" : SYMBOLS[action.action]);

export function Badge({ action }: { action: Action }) {
  return (
    <span class={`badge ${action.action}`}>
      <span class="code">{symbol(action)}</span> {action.action}
    </span>
  );
}

/** Lets a long address break after its slashes, and sets the key of a generated object apart. */
export function Address({ text }: { text: string }) {
  const breakable = (part: string) => part.split(/(?<=\/)/).map((piece, at) => (at === 0 ? piece : [<wbr />, piece]));
  if (!objectNameOf(text)) return <>{breakable(text)}</>;
  const start = text.lastIndexOf('["') + 2;
  return (
    <>
      <span class="frame">{breakable(text.slice(0, start))}</span>
      {breakable(text.slice(start, -2))}
      <span class="frame">{text.slice(-2)}</span>
    </>
  );
}

interface CardProps {
  label: string;
  style?: string;
  header: ComponentChildren;
  /** What the button that unfolds the card calls its body. Without this, the body is always shown. */
  folded: string | undefined;
  children: ComponentChildren;
}

export function Card({ label, style = "", header, folded, children }: CardProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <article class={`card ${style} ${folded === undefined ? "" : "foldable"}`} aria-label={label}>
      <header>
        {header}
        {folded !== undefined && (
          <button class="quiet fold" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            {folded}
          </button>
        )}
      </header>
      {(folded === undefined || isOpen) && children}
    </article>
  );
}

/** Sets what a message has in backticks as code. */
export function Prose({ text }: { text: string }) {
  return <>{text.split(/`([^`]*)`/).map((part, at) => (at % 2 === 1 ? <code key={at}>{part}</code> : part))}</>;
}

export function Callout({ tone, title, children }: { tone: Tone; title: string; children?: ComponentChildren }) {
  return (
    <section class={`callout ${tone}`}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

export function Notes({ tone, title, notes }: { tone: Tone; title: string; notes: [string, string][] }) {
  if (notes.length === 0) return null;
  return (
    <Callout tone={tone} title={title}>
      <Paged items={notes}>
        {([subject, reason]) => (
          <p>
            <strong class="code">{subject}</strong>: <Prose text={reason} />
          </p>
        )}
      </Paged>
    </Callout>
  );
}

/** Shows a long list a page at a time, with a filter if its items have names. */
export function Paged<T>(props: {
  items: T[];
  nameOf?: (item: T) => string;
  children: (item: T) => ComponentChildren;
}) {
  const { items, nameOf, children } = props;
  const [most, setMost] = useState(PAGE);
  const [filter, setFilter] = useState("");
  const filters = nameOf !== undefined && items.length > PAGE / 2;
  const matching = filters ? items.filter((item) => nameOf(item).includes(filter)) : items;
  return (
    <>
      {filters && (
        <input
          type="search"
          aria-label="Filter"
          placeholder="Filter by address"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      )}
      {matching.slice(0, most).map(children)}
      {matching.length > most && (
        <button onClick={() => setMost(most * 4)}>Show more ({matching.length - most} left)</button>
      )}
    </>
  );
}

export function Problems({
  diagnostics,
  onPick,
}: {
  diagnostics: Diagnostic[];
  onPick?: (diagnostic: Diagnostic) => void;
}) {
  return (
    <ul class="problems" aria-label="Problems">
      {diagnostics.map((diagnostic) => {
        const { severity, file, line, message, help } = diagnostic;
        const place = `${file ?? ""}:${line ?? ""}`;
        return (
          <li key={diagnostic} class={severity}>
            <strong>{severity}</strong>{" "}
            {file !== null &&
              (onPick ? (
                <button class="link code" onClick={() => onPick(diagnostic)}>
                  {place}
                </button>
              ) : (
                <span class="code muted">{place}</span>
              ))}{" "}
            <Prose text={message} />
            {help !== null && (
              <div class="muted">
                help: <Prose text={help} />
              </div>
            )}
          </li>
        );
      })}
    </ul>
  );
}

/** Why a command has no result. */
export function Refusal({ title, report }: { title: string; report: Report<unknown> }) {
  return (
    <Callout tone="bad" title={title}>
      {report.error !== null && (
        <p>
          <Prose text={report.error} />
        </p>
      )}
      {report.diagnostics.length > 0 && <Problems diagnostics={report.diagnostics} />}
    </Callout>
  );
}

export function Waiting({ store }: Props) {
  return (
    <p class="empty">{store.paused ? "An apply is paused. Finish or rewind it to see this." : "Working it out…"}</p>
  );
}

export function Fields({ fields }: { fields: Field[] }) {
  return (
    <dl class="fields">
      {fields.map(({ path, value, secret, simulated }) => (
        <div key={path}>
          <dt>{path}</dt>
          <dd>
            <span class={secret ? "muted" : ""}>{shown(value).trimEnd()}</span>
            {simulated && <span class="tag simulated">simulated</span>}
          </dd>
        </div>
      ))}
    </dl>
  );
}
