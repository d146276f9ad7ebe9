import type { Context } from "hono";
import { type Address, formatAddress } from "../domain/address.ts";

declare const noted: unique symbol;

/** `HOST ADDRESS VERSION`, where the host is empty for this registry's own. As text it is a key, and fits in a header. */
export type Download = string & { readonly [noted]: true };

/** What the app finds out about a request, for what surrounds it: the caches, the counter and the access log. */
export interface RequestNotes {
  /** Set while the access log is on: the request's id, and its path without secrets. */
  logged?: { id: string; path: string };
  /** As the audit log names them. */
  caller?: string;
  download?: Download;
}

export function notesOf({ env }: Context): RequestNotes {
  return env?.notes ?? {};
}

/** Says that the answer sends a client to this version, which is in its canonical spelling. `host` is its upstream's. */
export function noteDownload(context: Context, address: Address, version: string, host = ""): void {
  notesOf(context).download = `${host} ${formatAddress(address)} ${version}` as Download;
}
