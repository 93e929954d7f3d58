// The Worker that runs one renderer, so that a template which never ends can be stopped.

import { messageOf, serve } from "./channel";
import { builtIn, type Code } from "./code";
import type { Job, Rendering } from "./contract";
import { withCappedMemory } from "./memory";

export type RendererRequest = { take: string } | { job: Job };

/** A browser may end the whole tab well before the command line's limit. */
const MEMORY_MEBIBYTES = 1024;

let code: Code | undefined;

async function render({ request, files }: Job): Promise<string> {
  if (!code) throw new Error("it was stopped");
  // A fresh instance keeps nothing of the last job, and none can be entered again after a trap.
  const { exports, output } = await code.instantiate({});
  try {
    return (exports.rendering as Rendering).render(request, files);
  } catch (error) {
    // The browser's stack is smaller than the command line's.
    const isTooDeep = error instanceof RangeError && /stack/i.test(error.message);
    const reason = isTooDeep ? "its calls nest deeper than this browser allows" : output.text || messageOf(error);
    throw new Error(reason, { cause: error });
  }
}

serve(async (request: RendererRequest) => {
  if ("job" in request) return render(request.job);
  code = await builtIn(request.take, (module) => withCappedMemory(module, MEMORY_MEBIBYTES));
  // Fetches and compiles it now, which the limit on jobs should not count.
  await code.instantiate({});
  return null;
});
