export interface OutboundRequest {
  headers: Record<string, string>;
  /** Makes it a POST. */
  body?: string;
  signal: AbortSignal;
  /** The connection must not be made unless the name resolves to public addresses alone. */
  publicOnly: boolean;
}

/** One request, with no redirect followed. */
export type Outbound = (url: URL, request: OutboundRequest) => Promise<Response>;

/** Cannot check what a name resolves to. It suits a user's own command, and a runtime with no internal network. */
export const plainOutbound: Outbound = (url, { headers, body, signal }) =>
  fetch(url, { method: body === undefined ? "GET" : "POST", headers, body, signal, redirect: "manual" });
