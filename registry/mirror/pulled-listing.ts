import type { Unlisted } from "../catalog/version-state.ts";
import type { RemoteListing } from "../net/documents.ts";

export type PulledListing = Pick<RemoteListing, "source" | "versions" | "warnings"> & {
  /** Of a module: those of the warnings that are this registry's own. */
  notices?: string[];
  /** The versions that are left out, other than for their age or a refused file. */
  unlisted: { version: string; state: Unlisted }[];
};
