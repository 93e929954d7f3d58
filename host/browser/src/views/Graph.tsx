// The dependency graph, coloured by action, with nested stacks grouped.

import { useEffect, useMemo, useState } from "preact/hooks";

import { Channel } from "../workers/channel";
import type { Box, Drawing, Sketch } from "../workers/layout";
import { ActionCard } from "./Plan";
import { Paged, Refusal, Waiting, count, type Props } from "./parts";
import { dependentsOf, shapesOf, shortName, withDeparting, type Shape, type Shapes } from "./shape";

const LAYOUT_SECONDS = 30;
/** Fitted into less, labels cannot be read. */
const NARROW_PIXELS = 600;

const layouts = new Channel<Sketch>(
  () => new Worker(new URL("../workers/layout.ts", import.meta.url), { type: "module" }),
);

export function Graph(props: Props) {
  const { state, store } = props;
  const { graph, plan, inspection, selected } = state;
  const wanted = useMemo(() => {
    const actions = plan?.document?.actions ?? [];
    return shapesOf(withDeparting(graph?.document?.nodes ?? [], actions, inspection), actions);
  }, [graph, plan, inspection]);
  const [laid, setLaid] = useState<Shapes & { drawing: Drawing }>();
  const [fit, setFit] = useState(innerWidth > NARROW_PIXELS);
  useEffect(() => {
    if (!graph?.document) return;
    layouts.call<Drawing>(wanted.sketch, LAYOUT_SECONDS).then(
      (drawing) => setLaid({ ...wanted, drawing }),
      () => store.fail("The graph is too large to draw."),
    );
  }, [wanted]);

  if (graph && !graph.document) return <Refusal title="The graph cannot be built" report={graph} />;
  if (!laid) return <Waiting {...props} />;
  if (laid.shapes.size === 0) return <p class="empty">The stack has no resources.</p>;
  const shape = selected === undefined ? undefined : laid.shapes.get(selected);
  const dependents = shape && dependentsOf(selected ?? "", laid.sketch.edges);
  const isLit = (id: string) => !dependents || id === selected || dependents.has(id);
  const select = (id: string) => store.set({ selected: id === selected ? undefined : id });
  return (
    <>
      <div class="toolbar">
        <h2 class="summary">
          {[...new Set([...laid.shapes.values()].map(({ style }) => style))].map((style) => (
            <span key={style} class={`badge ${style}`}>
              {style}
            </span>
          ))}
        </h2>
        <button aria-pressed={fit} onClick={() => setFit(!fit)}>
          Fit to width
        </button>
      </div>
      <div class={`card canvas ${fit ? "fit" : ""}`}>
        <Picture {...laid} isLit={isLit} selected={selected} onSelect={select} />
      </div>
      {shape && dependents ? (
        <Selection {...props} shape={shape} dependents={[...dependents]} onSelect={select} />
      ) : (
        <p class="muted">An arrow leads to what depends on a resource. Select one to follow its arrows.</p>
      )}
    </>
  );
}

/** A line through the points, with its corners rounded. */
function curve(points: { x: number; y: number }[]): string {
  const steps = points.map(({ x, y }, at) => {
    const next = points[at + 1];
    if (at === 0 || !next) return `${at === 0 ? "M" : "L"}${x},${y}`;
    return `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}`;
  });
  return steps.join(" ");
}

interface PictureProps extends Shapes {
  drawing: Drawing;
  selected: string | undefined;
  isLit: (id: string) => boolean;
  onSelect: (id: string) => void;
}

function Picture({ drawing, shapes, selected, isLit, onSelect }: PictureProps) {
  const { width, height } = drawing;
  const node = ([id, { x, y, ...size }]: [string, Box]) => {
    const { label, detail, style } = shapes.get(id) ?? { label: "", detail: "", style: "" };
    const onKeyDown = (event: KeyboardEvent) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      onSelect(id);
    };
    return (
      <g
        key={id}
        class={`node ${style} ${isLit(id) ? "" : "dim"}`}
        transform={`translate(${x},${y})`}
        role="button"
        tabindex={0}
        aria-label={`${id}: ${style}`}
        aria-pressed={id === selected}
        onClick={() => onSelect(id)}
        onKeyDown={onKeyDown}
      >
        <title>{id}</title>
        <rect {...size} rx={7} />
        <text class="name" x={12} y={20}>
          {label}
        </text>
        <text x={12} y={36}>
          {detail}
        </text>
      </g>
    );
  };
  return (
    <svg viewBox={`0 0 ${width} ${height}`} width={width} height={height} role="group" aria-label="Dependency graph">
      <marker id="arrow" viewBox="0 0 8 8" refX={7} refY={4} markerWidth={6} markerHeight={6} orient="auto">
        <path d="M0,0 8,4 0,8z" />
      </marker>
      {[...drawing.groups].map(([id, box]) => (
        <g key={id} class="group" role="group" aria-label={`stack ${id}`}>
          <rect {...box} rx={10} />
          <text x={box.x + 10} y={box.y + 15}>
            {shortName(id)}
          </text>
        </g>
      ))}
      {drawing.edges.map(({ from, to, points }) => (
        <path
          key={`${from}\n${to}`}
          class={`edge ${isLit(from) && isLit(to) ? "" : "dim"}`}
          d={curve(points)}
          marker-end="url(#arrow)"
        />
      ))}
      {[...drawing.nodes].map(node)}
    </svg>
  );
}

function Selection(props: Props & { shape: Shape; dependents: string[]; onSelect: (id: string) => void }) {
  const { state, store, shape, dependents, onSelect } = props;
  const id = state.selected ?? "";
  const canReplace =
    state.inspection?.records.some(({ address }) => address === id) && !["replace", "delete"].includes(shape.style);
  return (
    <>
      <section class="card" aria-label="Dependents">
        <header>
          <h3>
            {dependents.length === 0 ? "Nothing" : count(dependents.length, "resource")} depend
            {dependents.length > 1 ? "" : "s"} on <span class="code">{id}</span>
          </h3>
          {canReplace && (
            <button class="end" onClick={() => store.choose({ replace: [...state.choices.replace, id] })}>
              What if it is replaced?
            </button>
          )}
        </header>
        {dependents.length > 0 && (
          <p class="chips">
            <Paged items={dependents}>
              {(dependent) => (
                <button class="code" onClick={() => onSelect(dependent)}>
                  {dependent}
                </button>
              )}
            </Paged>
          </p>
        )}
      </section>
      <Paged items={shape.actions}>{(action) => <ActionCard action={action} />}</Paged>
    </>
  );
}
