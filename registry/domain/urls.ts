import { unlessThrown } from "./errors.ts";

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** Whether secrets and keys may travel to this URL: over TLS, or within this machine. */
export function isSafeUrl(text: string): boolean {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(url));
}

/** Drops the user and password from every URL in a text. They may be a token. */
export function withoutUserInfo(text: string): string {
  return text.replace(/\/\/[^/]*@/g, "//");
}

const asciiHost = (host: string): string => unlessThrown(() => new URL(`https://${host}`).hostname) ?? host;

/**
 * A module's location in printable ASCII, which is all that a header can carry: the host in Punycode, and the rest
 * percent-encoded. `URL` cannot do the whole, since a go-getter address need not be a URL.
 */
export function asciiLocation(location: string): string {
  if (!/[^!-~]/.test(location)) return location;
  return location
    .replace(/^([\w:]+\/\/(?:[^/?#]*@)?)([^/?#:\\]+)/, (_, start: string, host: string) => start + asciiHost(host))
    .replace(/[^!-~]+/g, (text) => encodeURIComponent(text.toWellFormed()));
}
