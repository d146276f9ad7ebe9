import { RegistryError } from "../domain/errors.ts";
import { type Host, parseHost, tokenVariable } from "../domain/host.ts";
import { ENGINE_KEY_NAME, ENGINE_PATH, engineFilePath } from "../engine/release-names.ts";
import { MIRROR_PATH, mirroredServicePath } from "../mirror/paths.ts";

/** A CLI configuration block that points a host name at a registry. It skips discovery, and so needs no TLS. */
export function hostBlock(host: string, registryUrl: string): string {
  return servicesBlock(host, `${registryUrl}/v1/providers`, `${registryUrl}/v1/modules`);
}

/** The same for exactly what the registry has from that host. */
export function mirrorBlock(host: Host, url: string): string {
  return servicesBlock(host, url + mirroredServicePath(host, "provider"), url + mirroredServicePath(host, "module"));
}

function servicesBlock(host: string, providers: string, modules: string): string {
  return [
    `host "${host}" {`,
    "  services = {",
    `    "providers.v1" = "${providers}/"`,
    `    "modules.v1"   = "${modules}/"`,
    "  }",
    "}",
  ].join("\n");
}

function tokenNote(names: readonly Host[]): string {
  const named = names.filter((host) => !host.includes(":")).map(tokenVariable);
  const blocks = names.filter((host) => host.includes(":")).map((host) => `# credentials "${host}" { token = "..." }`);
  const ways = [...(named.length > 0 ? [`# ${named.join(" and ")} in the environment`] : []), ...blocks];
  return ["# If the registry is private, give a token with:", ...ways].join("\n");
}

/** For sources that name the registry's own host. Only a URL that discovery cannot find needs a block. */
function ownHostConfig(url: string, host: Host): string {
  const usage = `# Write sources as ${host}/NAMESPACE/NAME, and ${host}/NAMESPACE/NAME/SYSTEM for modules.`;
  const block = url === `https://${host}` ? "# Clients find the registry by themselves." : hostBlock(host, url);
  return [usage, block, tokenNote([host])].join("\n");
}

/** For sources that name no host, or one of `hosts`, to be answered with this registry's packages. */
function replacementConfig(url: string, hosts: readonly Host[]): string {
  const usage = `# Providers and modules of ${hosts.join(" and ")} come from ${url}.`;
  return [usage, ...hosts.map((host) => hostBlock(host, url)), tokenNote(hosts)].join("\n");
}

/** For exactly the packages of `hosts`, so that addresses and lock files stay as they are. */
function mirrorConfig(url: string, own: Host, hosts: readonly Host[]): string {
  const patterns = `[${hosts.map((host) => `"${host}/*/*"`).join(", ")}]`;
  // Modules and `providers lock` know no network mirror.
  const blocks = hosts.map((host) => mirrorBlock(host, url));
  return [
    `# Providers and modules of ${hosts.join(" and ")} come through the mirror at ${url}.`,
    "provider_installation {",
    "  network_mirror {",
    `    url     = "${url}${MIRROR_PATH}/"`,
    `    include = ${patterns}`,
    "  }",
    "  direct {",
    `    exclude = ${patterns}`,
    "  }",
    "}",
    ...blocks,
    tokenNote([own, ...hosts]),
  ].join("\n");
}

/** Shell lines that point tenv at the engine's mirror. */
function engineConfig(url: string): string {
  const here = `${url}${ENGINE_PATH}`.replaceAll("'", "%27");
  return [
    "export TOFUENV_LIST_MODE=mirror",
    "export TOFUENV_INSTALL_MODE=mirror",
    `export TOFUENV_LIST_URL='${here}/api.json'`,
    `export TOFUENV_URL_TEMPLATE='${here}/${engineFilePath("{{ .Version }}", "{{ .Artifact }}")}'`,
    `# With no internet, save ${here}/${ENGINE_KEY_NAME} and name the file in TOFUENV_OPENTOFU_PGP_KEY.`,
  ].join("\n");
}

export const WAYS = ["own-host", "stand-in", "mirror", "engine"] as const;
export type Way = (typeof WAYS)[number];

export function configFor(way: Way, url: string, hosts: readonly Host[]): string {
  if (way === "engine") return engineConfig(url);
  if (way === "stand-in") return replacementConfig(url, hosts);
  const own = parseHost(new URL(url).host);
  if (way === "own-host") return ownHostConfig(url, own);
  if (url.startsWith("https:")) return mirrorConfig(url, own, hosts);
  throw new RegistryError(
    "invalid-input",
    "Clients take a network mirror over HTTPS only. Serve with --tls-cert or behind a proxy, or use `client-config stand-in`.",
  );
}

/** With no way named, all are shown as comments: no two of them go in one file. */
export function configOverview(url: string, hosts: readonly Host[]): string {
  return WAYS.map((way) => {
    let text: string;
    try {
      text = configFor(way, url, hosts);
    } catch (error) {
      if (!(error instanceof RegistryError)) throw error;
      text = error.message;
    }
    return `### client-config ${way}\n${text.replace(/^(?!#)/gm, "#   ")}`;
  }).join("\n\n");
}
