// Which places a URL from another registry may lead to. The ranges are those of IANA's special-purpose registries.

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
].map((range) => {
  const [base = "", bits] = range.split("/");
  return { first: numberOfV4(base) ?? 0, size: 2 ** (32 - Number(bits)) };
});

const INTERNAL_NAME = /(^|\.)(localhost|local|localdomain|internal|intranet|lan|home|corp|svc|arpa)$/;

function numberOfV4(text: string): number | undefined {
  const parts = text.split(".");
  if (parts.length !== 4 || parts.some((part) => !/^(0|[1-9]\d{0,2})$/.test(part) || Number(part) > 255))
    return undefined;
  return parts.reduce((total, part) => total * 256 + Number(part), 0);
}

function isPublicV4(address: number): boolean {
  return !INTERNAL_V4.some(({ first, size }) => address >= first && address < first + size);
}

function groupsOfV6(text: string): number[] | undefined {
  if (!/^[0-9a-f:.]+$/i.test(text) || !URL.canParse(`http://[${text}]`)) return undefined;
  const [head = [], tail = []] = new URL(`http://[${text}]`).hostname
    .slice(1, -1)
    .split("::")
    .map((half) => (half === "" ? [] : half.split(":").map((group) => Number.parseInt(group, 16))));
  return [...head, ...new Array<number>(8 - head.length - tail.length).fill(0), ...tail];
}

/** Whether an IP address is on the public internet. Text that is no address is not. */
export function isPublicAddress(text: string): boolean {
  const v4 = numberOfV4(text);
  if (v4 !== undefined) return isPublicV4(v4);
  const groups = groupsOfV6(text);
  if (!groups) return false;
  const [first = 0, second = 0] = groups;
  // Mapped and NAT64 addresses stand for the IPv4 address at their end.
  if (["0,0,0,0,0,65535", "100,65435,0,0,0,0"].includes(groups.slice(0, 6).join())) {
    return isPublicV4((groups[6] ?? 0) * 65536 + (groups[7] ?? 0));
  }
  const isSpecial = (first === 0x2001 && (second < 0x200 || second === 0xdb8)) || first === 0x2002 || first === 0x3fff;
  return first >= 0x2000 && first < 0x4000 && !isSpecial;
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
