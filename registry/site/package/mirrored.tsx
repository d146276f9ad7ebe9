import type { JSX } from "hono/jsx/jsx-runtime";
import type { DescribedVersion } from "../../catalog/describe-package.ts";
import { mirrorBlock } from "../../client/client-config.ts";
import { type Address, formatAddress } from "../../domain/address.ts";
import type { Host } from "../../domain/host.ts";
import { encodePath } from "../../web/links.ts";
import { Snippet } from "../../web/parts.tsx";
import type { PackageRequest } from "./frame.tsx";

/** Where the pages of a mirrored or imported package differ. */
export interface Mirrored {
  host: Host;
  /** Whether clients can get more versions than are on record. */
  isAsked: boolean;
  needsPermission: boolean;
  /** Whether a version is sure to install under this registry's own name too. */
  standsIn(version: DescribedVersion): boolean;
}

/** No protocol names a registry's pages. Terraform's and this registry's have the same paths. */
export function upstreamPageUrl(host: Host, address: Address, version?: string): string {
  const path = encodePath(formatAddress(address));
  return host === "registry.opentofu.org"
    ? `https://search.opentofu.org/${address.kind}/${path}/${version ? `v${version}` : "latest"}`
    : `https://${host}/${address.kind}s/${path}/${version ?? "latest"}`;
}

export function UpstreamLink({
  mirrored,
  address,
  shown,
  text,
}: PackageRequest & { text?: string }): JSX.Element | null {
  if (!mirrored) return null;
  return (
    <a href={upstreamPageUrl(mirrored.host, address, shown?.version)} rel="nofollow noopener">
      {text ?? `Look on ${mirrored.host}`}
    </a>
  );
}

export function MirroredFrom(request: PackageRequest): JSX.Element | null {
  const { mirrored } = request;
  if (!mirrored) return null;
  return (
    <p class="hint breaking">
      {mirrored.isAsked ? "Mirrored" : "A stored copy"} from <UpstreamLink {...request} text={mirrored.host} />.{" "}
      {mirrored.isAsked
        ? "Only the versions that were asked for here are shown, and it may have more."
        : "Only the versions shown install from here."}
    </p>
  );
}

/** The source address that installs the version shown from here. */
export function sourceAddress({ name, address, shown, mirrored, registryUrl }: PackageRequest): string {
  if (mirrored && !(shown && mirrored.standsIn(shown))) return name;
  // Under any other name than the default registry's, tofu refuses a provider that has no key.
  return shown?.trust === "unsigned" ? name : `${new URL(registryUrl).host}/${formatAddress(address)}`;
}

/** How clients come to ask this registry for the upstream's address. */
export function MirrorSetUp({ name, mirrored, shown, registryUrl }: PackageRequest): JSX.Element | null {
  if (!mirrored || !shown) return null;
  const standsIn = mirrored.standsIn(shown);
  return (
    <details class="small" open={!standsIn}>
      <summary>{standsIn ? "To keep its original source" : "To install it from here"}</summary>
      <p class="hint breaking">
        With this in tofu's CLI configuration, <code>{name}</code> and all else of that host comes from this registry.
      </p>
      <Snippet label="the CLI configuration" code={mirrorBlock(mirrored.host, registryUrl)} />
    </details>
  );
}
