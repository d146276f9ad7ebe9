import { existsSync, readdirSync, readFileSync } from "node:fs";
import { BlockList, isIP } from "node:net";
import { delimiter, join } from "node:path";
import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import { RegistryError, unlessThrown } from "../../registry/domain/errors.ts";
import { isLoopback } from "../../registry/domain/urls.ts";

// Whom tofu trusts and which proxy it takes, neither of which Node reads by itself.

const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

/** Trusts the system's authorities, those of SSL_CERT_FILE and SSL_CERT_DIR, and those in one more file. */
export function clientTrust(extraAuthorities?: string): SecureContext {
  const { SSL_CERT_FILE, SSL_CERT_DIR = "" } = process.env;
  const folders = SSL_CERT_DIR.split(delimiter).filter(existsSync);
  const files = folders.flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  const [system] = SYSTEM_BUNDLES.filter(existsSync);
  const named = [system, SSL_CERT_FILE, extraAuthorities, ...files].flatMap(
    (file) => unlessThrown(() => readFileSync(file ?? "")) ?? [],
  );
  return createSecureContext({ ca: [...(system ? [] : rootCertificates), ...named] });
}

function isInRange(address: string, range: string): boolean {
  const [, base = "", bits] = /^\[?([^\]/]*)\]?(?:\/(\d+))?$/.exec(range) ?? [];
  const [family, most] = isIP(base) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  if (!isIP(base) || isIP(address) !== isIP(base) || Number(bits ?? most) > most) return false;
  const list = new BlockList();
  list.addSubnet(base, Number(bits ?? most), family);
  return list.check(address, family);
}

/** An entry of NO_PROXY is `*`, a domain or an address with or without a port, or a range such as 10.0.0.0/8. */
function exempts(entry: string, { hostname, port, protocol }: URL): boolean {
  const domain = entry.replace(/^\*?\./, "");
  const hosts = [hostname, `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`];
  if (entry === "*" || (domain !== "" && hosts.some((host) => `.${host}`.endsWith(`.${domain}`)))) return true;
  return isInRange(hostname.replace(/^\[|\]$/g, ""), entry);
}

/** The proxy that tofu would use. No message repeats the variable, which may hold a password. */
export function proxyFor(url: URL, environment = process.env): string | undefined {
  const variable = (name: string): string => (environment[name] || environment[name.toLowerCase()] || "").trim();
  const name = url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const written = variable(name);
  if (!written || isLoopback(url)) return undefined;
  const exemptions = variable("NO_PROXY").toLowerCase();
  if (exemptions.split(/[\s,]+/).some((entry) => exempts(entry, url))) return undefined;
  const proxy = written.includes("://") ? written : `http://${written}`;
  if (/^https?:\/\//i.test(proxy) && URL.canParse(proxy)) return proxy;
  throw new RegistryError(
    "invalid-input",
    `${name} must be an http or https URL, such as http://proxy.example.com:3128, with any password percent-encoded.`,
  );
}
