import * as z from "zod";
import { unlessThrown } from "./errors.ts";
import { parseJson } from "./json-file.ts";
import { protocolVersion } from "./package-schema.ts";

export const DEFAULT_PROTOCOLS = ["5.0"];

const manifest = z.object({ metadata: z.object({ protocol_versions: z.array(protocolVersion).min(1).max(20) }) });

/** The plugin protocols that a release's manifest declares, or undefined if it is malformed. */
export function protocolsIn(bytes: Uint8Array): string[] | undefined {
  return unlessThrown(() => manifest.parse(parseJson(bytes)).metadata.protocol_versions);
}

/** Clients speak protocols 5 and 6, and take an empty list on trust. */
export function hasUsableProtocol(protocols: readonly string[]): boolean {
  return protocols.length === 0 || protocols.some((protocol) => /^[56](\.|$)/.test(protocol));
}
