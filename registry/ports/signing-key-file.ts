import type { TreeContent } from "./tree.ts";

/** Where the registry keeps the private key that it made for itself. */
export interface SigningKeyFile {
  /** A file that cannot be read has no bytes. */
  read(): Promise<TreeContent | undefined>;
  /** Returns false, with nothing stored, if another process got there first. What it replaces is set aside. */
  write(armoredKey: string, replaces: TreeContent | undefined): Promise<boolean>;
}
