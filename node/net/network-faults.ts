import { proxyFor } from "./network-settings.ts";

/** Why a request got no answer, and what to do about it. */
export interface NetworkFault {
  step: "connection" | "tls";
  detail: string;
}

const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_GET_ISSUER|UNABLE_TO_VERIFY_LEAF|CERT_UNTRUSTED|INVALID_CA|CERT_SIGNATURE/;

/** The error beneath a failed `fetch`. */
function rootCause(error: unknown): NodeJS.ErrnoException & { cert?: { subjectaltname?: string } } {
  const { cause, errors } = error as { cause?: unknown; errors?: unknown[] };
  const inner = cause ?? errors?.[0];
  return inner instanceof Error ? rootCause(inner) : (error as NodeJS.ErrnoException);
}

export function networkFault(error: unknown, url: URL): NetworkFault {
  const cause = rootCause(error);
  const code = String(cause.code);
  // A proxy variable that cannot be read says so itself.
  if (code === "invalid-input") return { step: "connection", detail: cause.message };
  const tls = (detail: string): NetworkFault => ({ step: "tls", detail });
  if (UNTRUSTED.test(code)) {
    return tls(
      `The certificate of ${url.host} is from an authority that this machine does not trust, or the server leaves out its chain. Add the authority to the system's store, or on Linux set SSL_CERT_FILE to its PEM file.`,
    );
  }
  if (code === "CERT_HAS_EXPIRED")
    return tls(`The certificate of ${url.host} has expired. Renew it, or correct this machine's clock.`);
  if (code === "CERT_NOT_YET_VALID")
    return tls(`The certificate of ${url.host} is not valid yet. Correct this machine's clock.`);
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") {
    return tls(
      `The certificate is for ${cause.cert?.subjectaltname ?? "no name"}, not ${url.hostname}. Use a name that it has, or issue one with this subjectAltName.`,
    );
  }
  if (/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/.test(code)) {
    return tls(
      `${url.host} speaks plain HTTP, and clients insist on HTTPS. Serve with --tls-cert and --tls-key, or add the host block that \`client-config\` prints.`,
    );
  }
  if (/^ERR_(SSL|TLS)_|CERT/.test(code))
    return tls(`TLS with ${url.host} failed (${code}). Check the server's certificate and TLS versions.`);

  const proxy = proxyFor(url);
  const connection = (detail: string): NetworkFault => ({ step: "connection", detail });
  if (proxy) {
    return connection(
      `${url.host} cannot be reached through the proxy ${new URL(proxy).host} (${cause.message.replace(/^the proxy \S+/, "it")}). Check the proxy, or add ${url.hostname} to NO_PROXY.`,
    );
  }
  if (code === "ENOTFOUND" || code === "EAI_AGAIN")
    return connection(`The name ${url.hostname} does not resolve. Check its spelling, DNS and any VPN.`);
  if (code === "ECONNREFUSED")
    return connection(`Nothing listens at ${url.host}. Start the registry, and check its --host and --port.`);
  if (cause.name === "TimeoutError" || /TIMEOUT|TIMEDOUT/.test(code)) {
    return connection(
      `${url.host} did not answer in time. Check firewalls, and set HTTPS_PROXY if this network needs one.`,
    );
  }
  return connection(
    `The connection to ${url.host} failed (${cause.message}). Check the URL, and any proxy in front of the registry.`,
  );
}
