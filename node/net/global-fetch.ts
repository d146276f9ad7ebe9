/** Makes `fetch` take the proxy and trust the authorities that tofu does. It must then be given a URL, not a `Request`. */
export function routeGlobalFetch(): void {
  const builtIn = globalThis.fetch;
  let routed: Promise<typeof fetch> | undefined;
  globalThis.fetch = async (input, init) => {
    const { HTTPS_PROXY, https_proxy, HTTP_PROXY, http_proxy, SSL_CERT_FILE, SSL_CERT_DIR } = process.env;
    const hasSettings = HTTPS_PROXY || https_proxy || HTTP_PROXY || http_proxy || SSL_CERT_FILE || SSL_CERT_DIR;
    // Plain HTTP with no proxy is not worth loading a second client for.
    if (!hasSettings && String(input).startsWith("http:")) return builtIn(input, init);
    routed ??= import("./connections.ts").then(
      ({ Connections }) => new Connections(process.env.NODE_EXTRA_CA_CERTS).fetch,
    );
    return (await routed)(input, init);
  };
}
