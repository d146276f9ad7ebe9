import { dropRight } from "es-toolkit";
import type { Context } from "hono";
import { type ModuleAddress, spellingOf } from "../domain/address.ts";
import { within } from "../domain/deadline.ts";
import { RegistryError } from "../domain/errors.ts";
import { keptHash } from "../domain/kept-files.ts";
import { splitFolder, withFolder } from "../domain/modules/module-location.ts";
import { asciiLocation } from "../domain/urls.ts";
import { originOf } from "../http/client-address.ts";
import { param } from "../http/params.ts";
import { sendMirroredFile } from "./mirrored-files.ts";
import { mirroredServicePath } from "./paths.ts";
import { locateModule, type PulledModule, pullModule } from "./pull-module.ts";
import { SHORT_WAIT, type Upstream } from "./upstream.ts";

// Where a client is sent for a mirrored module. It gives that answer ten seconds, and then waits for whatever the
// answer names. So a module that is still being fetched is named by an address that answers once it is known.

export const MODULE_FILE = "archive\\.[a-z.]+|pending-\\d+";

interface WantedModule {
  upstream: Upstream;
  address: ModuleAddress;
  version: string;
}

function pathOf({ upstream, address, version }: WantedModule, file: string): string {
  return `${mirroredServicePath(upstream.host, "module")}/${spellingOf(address)}/${version}/${file}`;
}

/** The location for the registry protocol's download answer. */
export async function pulledModuleLocation(wanted: WantedModule, baseUrl: string): Promise<string> {
  const { upstream, address, version } = wanted;
  const located = await locateModule(upstream, address, version);
  const pulling = pullModule(upstream, address, version, located);
  // A copy that was removed from the cache comes back at the same address. One with `prefer_git` may be replaced.
  const pulled = (await within(SHORT_WAIT, pulling)) ?? (located.stored?.prefer_git ? undefined : located.stored);
  if (!pulled) {
    upstream.ports.log.info(`${upstream.nameOf(address, version)} is slow to fetch, so the client is told to wait.`);
    // The module's folder is named now, since clients keep the rest of the package only around a folder named here.
    const folder = splitFolder(located.location ?? "").folder.replace(/^\*\/?/, "");
    return withFolder(baseUrl + pathOf(wanted, `pending-${folder ? folder.split("/").length : 0}`), folder);
  }
  if (typeof pulled === "string") {
    // Links to this registry are signed, which would open a file that the caller may not read.
    if (!asciiLocation(pulled).startsWith(`${baseUrl}/v1/`)) return pulled;
    const name = upstream.nameOf(address, version);
    throw new RegistryError("upstream-unavailable", `${name} was refused: its address leads back to this registry.`);
  }
  return withFolder(baseUrl + pathOf(wanted, `archive.${pulled.kept_format}`), pulled.kept_folder ?? "");
}

/** Where the package is whose last `depth` folders the client has been told already. */
function packageLocation(pulled: PulledModule, depth: number, here: URL): string {
  const { source, folder } = typeof pulled === "string" ? splitFolder(pulled) : { folder: pulled.kept_folder ?? "" };
  const root = dropRight(folder.split("/"), depth).join("/");
  // The same path again, since a signed link is signed for its path.
  const archive = new URL(here);
  archive.searchParams.delete("terraform-get");
  if (typeof pulled !== "string") archive.searchParams.set("archive", pulled.kept_format);
  return withFolder(source ?? archive.href, root);
}

/** Sends `archive.FORMAT`, or answers `pending-DEPTH` as clients expect of an address that names no archive. */
export async function sendModuleFile(context: Context, wanted: WantedModule, baseUrl: string): Promise<Response> {
  const { upstream, address, version } = wanted;
  const file = param(context, "file");
  const depth = /^pending-(\d+)$/.exec(file)?.[1];
  const pulled = await pullModule(upstream, address, version);
  if (depth && context.req.query("terraform-get")) {
    const here = new URL(
      (baseUrl || originOf(context.req.raw)) + pathOf(wanted, file) + new URL(context.req.url).search,
    );
    const location = packageLocation(pulled, Number(depth), here);
    return new Response(null, { headers: { "x-terraform-get": asciiLocation(location), "cache-control": "no-store" } });
  }
  if (typeof pulled !== "string" && pulled.kept && (depth || file === `archive.${pulled.kept_format}`))
    return sendMirroredFile(context, upstream.store, keptHash(pulled.kept));
  throw new RegistryError("not-found", "This registry keeps no such archive. Ask for the download again.");
}
