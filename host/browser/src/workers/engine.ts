// The Worker that runs the engine, linked to the `values` component.

import { messageOf, payloadOf, serve } from "./channel";
import { builtIn, type Instance } from "./code";
import type { Answer, Question, Session } from "./contract";
import { Drivers } from "./drivers";
import { Renderers } from "./renderers";

export type EngineRequest = { command: object } | { driver: string; bytes: Uint8Array<ArrayBuffer> };

/** `crashed` says that the engine has lost its files and its memory. */
export type EngineReply = { report: string } | { crashed: string };

const drivers = new Drivers();
const renderers = new Renderers();
const code = Promise.all([builtIn("simulator"), builtIn("values")]);
let engine: Promise<Instance> | undefined;

async function start(): Promise<Instance> {
  const [simulator, values] = await code;
  const { exports } = await values.instantiate({});
  return simulator.instantiate({ "caisson:values/evaluator": exports.evaluator });
}

function answer(questions: Question[]): Promise<Answer[]> {
  const askDriver = drivers.turn();
  return Promise.all(questions.map((each) => (each.tag === "render" ? renderers.answer(each.val) : askDriver(each))));
}

async function run(command: object): Promise<EngineReply> {
  const { exports, output } = await (engine ??= start());
  const session = exports.session as Session;
  drivers.revive();
  renderers.revive();
  try {
    let turn = session.run(JSON.stringify(command));
    while (turn.tag === "questions") turn = session.resume(await answer(turn.val));
    return { report: turn.val };
  } catch (error) {
    if (payloadOf(error) !== undefined) throw error;
    engine = undefined;
    return { crashed: output.text || messageOf(error) };
  }
}

serve((request: EngineRequest) =>
  "command" in request ? run(request.command) : drivers.add(request.driver, request.bytes),
);
