// Presents a driver of contract 0.1 as one of 0.2. The two differ only in an error and in a type's description.

import { payloadOf } from "./channel";
import type { Resources } from "./contract";

/** What 0.1 cannot say gets the value that assumes the least of a server. */
const ADDED_TYPE_FIELDS = {
  details: "",
  listable: false,
  repeatableCreate: false,
  tokenLifetimeMs: undefined,
  readLagMs: undefined,
  idScope: { tag: "unstated" },
  rehearsesReplace: false,
  dataListsParents: false,
  unchecked: "",
};

function withEffect<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    const refusal = payloadOf(error);
    if (typeof refusal === "object" && refusal !== null) Object.assign(refusal, { effect: { tag: "unknown" } });
    throw error;
  }
}

export function adapted(old: Resources): Resources {
  return {
    describe() {
      const description = old.describe();
      return { ...description, types: description.types.map((type) => ({ ...type, ...ADDED_TYPE_FIELDS })) };
    },
    configure: (config) => withEffect(() => old.configure(config)),
    diff: (typeName, prior, config) => withEffect(() => old.diff(typeName, prior, config)),
  };
}
