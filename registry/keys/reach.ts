import type { CodeHost } from "../ports/code-host.ts";
import type { CrawlStore } from "../ports/crawl-store.ts";
import type { TreeIndex } from "../ports/tree-index.ts";
import type { EditPorts } from "../tree/edit-tree.ts";
import type { KeyScope } from "./key-scope.ts";

export type KeyPorts = EditPorts & { host?: CodeHost; crawlStore?: CrawlStore; isPrivate?: boolean; treeName?: string };

/** A tree that can hold keys, and what the caller may do in it. */
export interface KeyTree {
  ports: KeyPorts;
  /** Set for an upstream's tree. */
  upstream?: string;
  allKeys: TreeIndex["allKeys"];
  /** Whether the caller may manage these keys. */
  mayChange(scope: KeyScope): Promise<boolean>;
  /** Whether the caller may be told of this namespace or provider. */
  maySee(name: string): boolean;
}

/** The trees that a caller's revocation of this key can reach. One of them has the ports that the key was named in. */
export type Reach = (fingerprint: string) => Promise<KeyTree[]>;
