import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { parseCliConfiguration } from "../../registry/client/cli-configuration.ts";
import { decodeText } from "../../registry/domain/bytes.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { hostOf } from "../../registry/domain/host.ts";
import { parseJson } from "../../registry/domain/json-file.ts";

const VARIABLE_PREFIX = "TF_TOKEN_";

export interface Credential {
  host: string;
  token: string;
  /** The variable or file that holds it. */
  place: string;
}

/** What tofu would find on this machine. */
export interface ClientSettings {
  /** In order of precedence. */
  credentials: Credential[];
  /** `host` blocks, which take the place of discovery. */
  hosts: { host: string; services: Record<string, string>; place: string }[];
  /** The file that names a credentials helper. */
  helperIn?: string;
  /** The file that a variable names, which keeps clients from reading any other. */
  onlyFile?: string;
  unreadable: { place: string; cause: string }[];
}

function credentialsInVariables(): Credential[] {
  return Object.entries(process.env).flatMap(([place, token = ""]) => {
    if (!place.startsWith(VARIABLE_PREFIX)) return [];
    const host = place.slice(VARIABLE_PREFIX.length).replaceAll("__", "-").replaceAll("_", ".");
    return [{ host: hostOf(host) ?? host, token, place }];
  });
}

/** The CLI configuration, and the files beside it that `tofu login` writes to. */
export function usualConfigurationFiles(): string[] {
  const { APPDATA, XDG_CONFIG_HOME } = process.env;
  const isWindows = process.platform === "win32";
  const home = (isWindows && APPDATA) || homedir();
  const xdg = XDG_CONFIG_HOME ? [join(XDG_CONFIG_HOME, "opentofu")] : [];
  const names = isWindows ? ["tofu.rc", "terraform.rc"] : [".tofurc", ".terraformrc"];
  const main = [...names.map((name) => join(home, name)), ...xdg.map((folder) => join(folder, "tofurc"))].find(
    existsSync,
  );
  const folder = [join(home, isWindows ? "terraform.d" : ".terraform.d"), ...xdg].find(existsSync);
  const others = folder
    ? readdirSync(folder)
        .sort()
        .map((name) => join(folder, name))
    : [];
  return [...(main ? [main] : []), ...others.filter((file) => /\.tfrc(\.json)?$/.test(file))];
}

const jsonConfiguration = z.object({
  credentials: z.record(z.string(), z.object({ token: z.string().optional() })).optional(),
  host: z.record(z.string(), z.object({ services: z.record(z.string(), z.unknown()).optional() })).optional(),
  credentials_helper: z.unknown().optional(),
});

function parseConfiguration(bytes: Uint8Array): z.infer<typeof jsonConfiguration> {
  const text = decodeText(bytes);
  return jsonConfiguration.parse(text.trimStart().startsWith("{") ? parseJson(bytes) : parseCliConfiguration(text));
}

export function readConfigurationFiles(files: readonly string[]): ClientSettings {
  const settings: ClientSettings = { credentials: [], hosts: [], unreadable: [] };
  for (const place of files.toReversed()) {
    try {
      const { credentials = {}, host: hosts = {}, credentials_helper } = parseConfiguration(readFileSync(place));
      for (const [host, { token = "" }] of Object.entries(credentials)) {
        settings.credentials.push({ host: hostOf(host) ?? host, token, place });
      }
      for (const [host, { services = {} }] of Object.entries(hosts)) {
        const urls = Object.entries(services).filter(
          (entry): entry is [string, string] => typeof entry[1] === "string",
        );
        settings.hosts.push({ host: hostOf(host) ?? host, services: Object.fromEntries(urls), place });
      }
      if (credentials_helper) settings.helperIn = place;
    } catch (error) {
      // A parser's message may quote a token, so only the place is passed on.
      const cause = (error as NodeJS.ErrnoException).errno
        ? (error as NodeJS.ErrnoException).code
        : /line \d+|not valid UTF-8/.exec(messageOf(error))?.[0];
      settings.unreadable.push({ place, cause: cause ?? "its structure" });
    }
  }
  return settings;
}

export function readClientSettings(): ClientSettings {
  const onlyFile = process.env.TF_CLI_CONFIG_FILE || process.env.TERRAFORM_CONFIG || undefined;
  const settings = readConfigurationFiles(onlyFile ? [onlyFile] : usualConfigurationFiles());
  return { ...settings, onlyFile, credentials: [...credentialsInVariables(), ...settings.credentials] };
}

export function credentialFor({ credentials }: ClientSettings, host: string): Credential | undefined {
  return credentials.find((credential) => credential.host === host);
}
