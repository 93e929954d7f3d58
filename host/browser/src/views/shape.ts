// Turns the engine's graph and plan into boxes to draw.

import type { Action, GraphNode, Inspection } from "../documents";
import type { Sketch } from "../workers/layout";
import { awaitedBy, holdsManifests, objectNameOf } from "./generated";

/** Past this many boxes, the instances of a `forEach` are drawn as one. */
const MOST_BOXES = 150;
/** Past this many objects in one chart, those of one kind are drawn as one. */
const MOST_OBJECTS = 20;
/** Telling which edges are implied takes time that grows with the square of their number. */
const MOST_EDGES_TO_THIN = 600;
const MOST_LABEL = 30;
const CHARACTER_WIDTH = 7.9;
const KEY = /\["(?:[^"\\]|\\.)*"\]/g;
const STEP = /(?:\["(?:[^"\\]|\\.)*"\]|[^/])+/g;

export interface Shape {
  label: string;
  detail: string;
  /** An action's name, `deferred`, `lookup` or `unchanged`. */
  style: string;
  members: GraphNode[];
  actions: Action[];
}

export interface Shapes {
  sketch: Sketch;
  shapes: Map<string, Shape>;
}

const stepsOf = (address: string) => address.match(STEP) ?? [];
const stackOf = (address: string) => stepsOf(address).slice(0, -1).join("/");

export function shortName(address: string): string {
  const { kind, name: objectName } = objectNameOf(address) ?? {};
  if (objectName === "*") return `each ${kind ?? ""}`;
  // The objects of one chart start alike, so it is their ends that tell them apart.
  if (objectName !== undefined)
    return objectName.length > MOST_LABEL ? `…${objectName.slice(1 - MOST_LABEL)}` : objectName;
  const name = stepsOf(address).at(-1) ?? "";
  return name.length > MOST_LABEL ? `${name.slice(0, MOST_LABEL - 1)}…` : name;
}

/** What is only in the state, and so about to go, is drawn with its recorded dependencies. */
export function withDeparting(nodes: GraphNode[], actions: Action[], inspection: Inspection | undefined): GraphNode[] {
  const all = new Map(nodes.map((node) => [node.address, node]));
  const recorded = new Map(inspection?.records.map((record) => [record.address, record.dependencies]));
  for (const { resource: address, type } of actions) {
    if (all.has(address)) continue;
    all.set(address, { address, type, lookup: false, deferred: false, dependencies: recorded.get(address) ?? [] });
  }
  return [...all.values()];
}

/** A box for each wait would only double the workloads, so what follows a wait is drawn as following its object. */
function withoutWaits(nodes: GraphNode[]): GraphNode[] {
  return nodes
    .filter(({ address }) => awaitedBy(address) === undefined)
    .map((node) => ({ ...node, dependencies: node.dependencies.map((address) => awaitedBy(address) ?? address) }));
}

/** Returns the box that each object of a large chart shares with the others of its kind. */
function boxesByKind(nodes: GraphNode[]): Map<string, string> {
  const objects = nodes.flatMap(({ address }) => {
    const [kind, stack] = [objectNameOf(address)?.kind, stackOf(address)];
    return kind === undefined ? [] : { address, stack, box: `${stack}/object["${kind}/*"]` };
  });
  const counts = new Map<string, number>();
  for (const name of objects.flatMap(({ stack, box }) => [stack, box])) counts.set(name, (counts.get(name) ?? 0) + 1);
  const shared = objects.filter(({ stack, box }) => (counts.get(stack) ?? 0) > MOST_OBJECTS && counts.get(box) !== 1);
  return new Map(shared.map(({ address, box }) => [address, box]));
}

/** Every object of a chart follows its release and its hooks, which one chain of arrows shows as well. */
function withoutImplied(edges: Sketch["edges"]): Sketch["edges"] {
  if (edges.length > MOST_EDGES_TO_THIN) return edges;
  let kept = edges;
  for (const edge of edges.filter(({ to }) => holdsManifests(to))) {
    const others = kept.filter((other) => other !== edge);
    if (dependentsOf(edge.from, others).has(edge.to)) kept = others;
  }
  return kept;
}

export function shapesOf(allNodes: GraphNode[], actions: Action[]): Shapes {
  const nodes = withoutWaits(allNodes);
  const byKind = boxesByKind(nodes);
  const boxOf = (address: string) => byKind.get(address) ?? address;
  const isCrowded = new Set(nodes.map(({ address }) => boxOf(address))).size > MOST_BOXES;
  const idOf = (address: string) => (isCrowded ? address.replace(KEY, "[*]") : boxOf(address));
  const shapes = new Map<string, Shape>();
  for (const node of nodes) {
    const id = idOf(node.address);
    const style = node.deferred ? "deferred" : node.lookup ? "lookup" : "unchanged";
    const shape = shapes.get(id) ?? { label: shortName(id), detail: "", style, members: [], actions: [] };
    shape.members.push(node);
    shapes.set(id, shape);
  }
  for (const action of actions) shapes.get(idOf(action.resource))?.actions.push(action);

  const groups = new Set<string>();
  const edges = new Map<string, { from: string; to: string }>();
  for (const [to, shape] of shapes) {
    const kinds = shape.actions.map(({ action }) => action);
    shape.style = (["replace", "delete"] as const).find((kind) => kinds.includes(kind)) ?? kinds[0] ?? shape.style;
    shape.detail = `${objectNameOf(to)?.kind ?? shape.members[0]?.type ?? ""}${shape.members.length > 1 ? ` ×${shape.members.length}` : ""} · ${shape.style}`;
    for (let stack = stackOf(to); stack !== ""; stack = stackOf(stack)) groups.add(stack);
    for (const from of shape.members.flatMap((member) => member.dependencies).map(idOf)) {
      if (from !== to && shapes.has(from)) edges.set(`${from}\n${to}`, { from, to });
    }
  }
  const width = ({ label, detail }: Shape) => 26 + CHARACTER_WIDTH * Math.max(label.length, detail.length * 0.76);
  const sketch = {
    nodes: [...shapes].map(([id, shape]) => ({ id, width: width(shape), height: 46, group: stackOf(id) })),
    groups: [...groups].map((id) => ({ id, group: stackOf(id) })),
    edges: withoutImplied([...edges.values()]),
  };
  return { sketch, shapes };
}

/** Everything that a chain of edges leads to. */
export function dependentsOf(id: string, edges: Sketch["edges"]): Set<string> {
  const next = new Map<string, string[]>();
  for (const { from, to } of edges) next.set(from, next.get(from)?.concat(to) ?? [to]);
  const found = new Set(next.get(id));
  for (const each of found) next.get(each)?.forEach((further) => found.add(further));
  return found;
}
