import { EVERYTHING, type Target } from "../domain/access/grants.ts";
import { moduleAddress, nameOf, providerAddress } from "../domain/address.ts";
import { mirroredAddress } from "../mirror/paths.ts";

export interface Subject {
  /** What a caller must be allowed to read. */
  target: Target;
  /** Whether the private registry has this route too. The website and the mirrors choose their own sources. */
  isOnBothSides: boolean;
}

const PACKAGE = /^(\/v1|\/api\/v1|)\/(provider|module)s\/([^/]+)\/([^/]+)(?:\/([^/]+))?/;
const NAMESPACE = /^\/namespaces\/([^/]+)\/?$/;

/** What a path is about. One that is not known to be about less is about everything. */
export function subjectOf(path: string): Subject {
  const [, root, kind, namespace, name, system] = PACKAGE.exec(path) ?? [];
  const address = kind === "provider" ? providerAddress(namespace, name) : moduleAddress(namespace, name, system);
  if (address) return { target: address, isOnBothSides: root !== "" };
  return { target: mirroredAddress(path) ?? nameOf(NAMESPACE.exec(path)?.[1]) ?? EVERYTHING, isOnBothSides: false };
}
