// One instance of a driver, with the engine's requests taken to the exports that serve them.

import { adapted } from "./adapter";
import type { Answer, Catalog, Comparison, Request, Resources } from "./contract";

interface ConfigSchema {
  properties?: Record<string, Record<string, unknown>>;
}

export class DriverExports {
  /** The definitions that this instance has been given, by their type's name. */
  private readonly restored = new Map<string, string>();

  constructor(private readonly exports: Record<string, unknown>) {}

  resources(): Resources {
    const current = this.find("resources", "0.2");
    if (current) return current as Resources;
    const old = this.find("resources", "0.1");
    if (old) return adapted(old as Resources);
    throw new Error("it is not a driver of this version: it does not export caisson:driver/resources 0.1 or 0.2");
  }

  /** Readies the instance for requests of this sort: either diffs, or those for the catalog. */
  configure(config: unknown, request: Request): void {
    if (request.tag !== "diff" && this.hasCatalogOnlyFields()) this.catalog().configureCatalog(config, []);
    else this.resources().configure(config);
  }

  /** Throws the driver's refusal, or its trap. */
  serve(request: Request): Answer {
    switch (request.tag) {
      case "diff": {
        const { typeName, prior, config } = request.val;
        this.restore(request.val);
        return { tag: "difference", val: this.resources().diff(typeName, prior, config) };
      }
      case "list-types":
        return { tag: "type-page", val: this.catalog().listTypes(request.val) };
      case "describe-type":
        return { tag: "entry", val: this.catalog().describeType(request.val) };
    }
  }

  private restore({ typeName, definition }: Comparison): void {
    if (definition === undefined || this.restored.get(typeName) === definition) return;
    this.catalog().restoreType(typeName, definition);
    this.restored.set(typeName, definition);
  }

  private hasCatalogOnlyFields(): boolean {
    const { properties } = JSON.parse(this.resources().describe().configSchema) as ConfigSchema;
    return Object.values(properties ?? {}).some((field) => field["x-catalog-only"] === true);
  }

  private catalog(): Catalog {
    const found = this.find("catalog", "0.2");
    if (!found) throw new Error("it does not export `catalog`");
    return found as Catalog;
  }

  private find(name: string, version: string): unknown {
    const prefix = `caisson:driver/${name}@${version}.`;
    return Object.entries(this.exports).find(([key]) => key.startsWith(prefix))?.[1];
  }
}
