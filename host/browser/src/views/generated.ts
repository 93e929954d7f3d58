// Tells the resources that charts and manifests generate by their addresses.

const OBJECT = /\/object\["([A-Za-z0-9]+)(?:\.[^/"]*)?\/(?:([^/"]*)\/)?([^/"]+)"\]$/;
const HOOKS = /\/hooks\["(?:before|after|pre-delete|post-delete)"\]$/;

export interface ObjectName {
  kind: string;
  namespace: string | undefined;
  name: string;
}

/** Takes `web/object["Deployment.apps/shop/web"]` apart. */
export function objectNameOf(address: string): ObjectName | undefined {
  const [, kind, namespace, name] = OBJECT.exec(address) ?? [];
  return kind === undefined || name === undefined ? undefined : { kind, namespace, name };
}

/** Whether its config is one or more manifests that nobody wrote in a stack file. */
export const holdsManifests = (address: string) => OBJECT.test(address) || HOOKS.test(address);

/** Under `wait: true` the engine has a step that awaits each workload. Gives the object for such a step. */
export function awaitedBy(address: string): string | undefined {
  const object = address.replace(/\/ready(\["[^"]*"\])$/, "/object$1");
  return object !== address && OBJECT.test(object) ? object : undefined;
}
