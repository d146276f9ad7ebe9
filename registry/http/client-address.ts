import type { Context } from "hono";

const LOCAL_NETWORK = /^(127\.|10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|::1$|f[cd][0-9a-f]{2}:)/i;

const plain = (address: string): string => address.trim().replace(/^::ffff:(?=\d+\.)/i, "");

function addressOf({ req, env }: Context): string {
  const socket: { remoteAddress?: string } | undefined = env?.incoming?.socket;
  if (!socket) return req.header("cf-connecting-ip") ?? "";
  const peer = plain(socket.remoteAddress ?? "");
  // A proxy appends the address that it saw. Whatever comes before that is the caller's to choose.
  return (LOCAL_NETWORK.test(peer) && req.header("x-forwarded-for")?.split(",").at(-1)) || peer;
}

/** Where a request comes from, for sharing out a limit and for nothing else. One IPv6 subscriber has a whole /64. */
export function clientNetworkOf(context: Context): string {
  const [prefix = ""] = plain(addressOf(context)).slice(0, 64).split("::");
  return prefix.split(":").slice(0, 4).join(":");
}

/** This registry as the request reached it, also through a proxy that ends TLS. */
export function originOf({ url, headers }: Request): string {
  const { host, origin } = new URL(url);
  return headers.get("x-forwarded-proto") === "https" ? `https://${host}` : origin;
}
