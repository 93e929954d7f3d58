// The Worker that lays out the graph.

import { Graph, layout } from "@dagrejs/dagre";

import { serve } from "./channel";

export interface Sketch {
  nodes: { id: string; width: number; height: number; group: string }[];
  /** The root's id is empty. */
  groups: { id: string; group: string }[];
  edges: { from: string; to: string }[];
}

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Drawing {
  width: number;
  height: number;
  nodes: Map<string, Box>;
  groups: Map<string, Box>;
  edges: { from: string; to: string; points: { x: number; y: number }[] }[];
}

serve(({ nodes, groups, edges }: Sketch): Drawing => {
  const graph = new Graph({ compound: true });
  graph.setGraph({ rankdir: "LR", nodesep: 22, edgesep: 26, ranksep: 44, marginx: 16, marginy: 16 });
  // Prefixed, since an address may be any name that an object already has.
  for (const { id } of groups) graph.setNode(`group ${id}`, {});
  for (const { id, width, height } of nodes) graph.setNode(`node ${id}`, { width, height });
  for (const [kind, all] of [["group", groups] as const, ["node", nodes] as const]) {
    for (const { id, group } of all) if (group !== "") graph.setParent(`${kind} ${id}`, `group ${group}`);
  }
  for (const { from, to } of edges) graph.setEdge(`node ${from}`, `node ${to}`, {});
  layout(graph);

  const box = (name: string): Box => {
    const { x, y, width, height } = graph.node(name) as Box;
    return { x: x - width / 2, y: y - height / 2, width, height };
  };
  const { width, height } = graph.graph() as Box;
  return {
    width,
    height,
    nodes: new Map(nodes.map(({ id }) => [id, box(`node ${id}`)])),
    groups: new Map(groups.map(({ id }) => [id, box(`group ${id}`)])),
    edges: edges.map(({ from, to }) => {
      const { points } = graph.edge(`node ${from}`, `node ${to}`) as Drawing["edges"][number];
      return { from, to, points };
    }),
  };
});
