// Which places a URL from another registry may lead to. The ranges are those of IANA's special-purpose registries.

import { convertIPv4ToBinary, convertIPv6ToBinary } from "hono/utils/ipaddr";
import { unlessThrown } from "../domain/errors.ts";

const INTERNAL_V4 = [
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  // Azure's host agent, which lies in no reserved range.
  "168.63.129.16/32",
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.0.2.0/24",
  "192.88.99.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "198.51.100.0/24",
  "203.0.113.0/24",
  "224.0.0.0/3",
];
const INTERNAL_V6 = ["2001::/23", "2001:db8::/32", "2002::/16", "3fff::/16"];
/** Mapped and NAT64 addresses stand for the IPv4 address at their end. */
const V4_IN_V6 = ["::ffff:0:0/96", "64:ff9b::/96"];

const INTERNAL_NAME = /(^|\.)(localhost|local|localdomain|internal|intranet|lan|home|corp|svc|arpa)$/;

const numberOf = (text: string): bigint => (text.includes(":") ? convertIPv6ToBinary : convertIPv4ToBinary)(text);

function isIn(ranges: readonly string[], address: bigint): boolean {
  return ranges.some((range) => {
    const [base = "", bits] = range.split("/");
    const hostBits = BigInt((base.includes(":") ? 128 : 32) - Number(bits));
    return address >> hostBits === numberOf(base) >> hostBits;
  });
}

/** Whether an IP address is on the public internet. Text that is no address is not. */
export function isPublicAddress(text: string): boolean {
  const address = unlessThrown(() => numberOf(text));
  if (address === undefined) return false;
  if (!text.includes(":") || isIn(V4_IN_V6, address)) return !isIn(INTERNAL_V4, BigInt.asUintN(32, address));
  return isIn(["2000::/3"], address) && !isIn(INTERNAL_V6, address);
}

/** Why a URL that the operator did not name may not be followed. What a name resolves to is checked on connecting. */
export function whyNotPublic(url: URL): string | undefined {
  const name = url.hostname.replace(/^\[|\]$/g, "").replace(/\.+$/, "");
  const isAddress = name.includes(":") || /^[\d.]+$/.test(name);
  if (isAddress ? !isPublicAddress(name) : !name.includes(".") || INTERNAL_NAME.test(name)) {
    return "is an internal address";
  }
  return url.protocol === "https:" ? undefined : "is not HTTPS";
}
