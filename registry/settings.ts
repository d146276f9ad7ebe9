import { CRAWL_SETTINGS } from "../crawler/settings.ts";
import { SOURCE_SETTINGS } from "../crawler/sources/index.ts";
import { ACCESS_SETTINGS } from "./auth/settings.ts";
import { CATALOG_SETTINGS } from "./catalog/settings.ts";
import { parseSettings, type SettingsOf, type SettingsTable, type Variables } from "./domain/settings.ts";
import { text, wholeNumber } from "./domain/value-types.ts";
import { ENGINE_SETTINGS } from "./engine/settings.ts";
import { MIRROR_SETTINGS } from "./mirror/settings.ts";
import { SUBMISSION_SETTINGS } from "./submissions/settings.ts";
import { USAGE_SETTINGS } from "./usage/settings.ts";

const NODE_SETTINGS = {
  data: { type: text("dir"), help: "the data tree", default: ".", nodeOnly: true },
  state: { type: text("dir"), help: "the state folder (default: .registry in the data folder)", nodeOnly: true },
  host: { type: text("host"), help: "the address to listen on", default: "127.0.0.1", nodeOnly: true },
  port: { type: wholeNumber(0, 65535), help: "the port; 0 picks a free one", default: "8080", nodeOnly: true },
  tlsCert: { type: text("file"), help: "a PEM certificate chain, to serve HTTPS", nodeOnly: true },
  tlsKey: { type: text("file"), help: "the certificate's private key", nodeOnly: true },
} satisfies SettingsTable;

/** Every setting of a server. The flags of `serve`, their variables, a Worker's variables and the reference page come from it. */
export const SETTINGS = {
  ...NODE_SETTINGS,
  ...CATALOG_SETTINGS,
  ...ACCESS_SETTINGS,
  ...SUBMISSION_SETTINGS,
  ...CRAWL_SETTINGS,
  ...SOURCE_SETTINGS,
  ...MIRROR_SETTINGS,
  ...ENGINE_SETTINGS,
  ...USAGE_SETTINGS,
};

export interface RegistrySettings extends SettingsOf<typeof SETTINGS> {
  /** For the variables whose names are not fixed, such as an upstream's TF_TOKEN_HOST. */
  variables: Variables;
}

export function settingsOf(variables: Variables, flags?: Partial<RegistrySettings>): RegistrySettings {
  return { ...parseSettings(SETTINGS, variables, flags), variables };
}
