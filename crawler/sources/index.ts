import type { RepositoryName } from "../../registry/domain/repository.ts";
import {
  flagOf,
  LIST_SEPARATOR,
  type SettingsOf,
  type SettingsTable,
  variableOfFlag,
} from "../../registry/domain/settings.ts";
import { DURATION, text, type ValueType } from "../../registry/domain/value-types.ts";
import type { Log } from "../../registry/ports/runtime.ts";
import { assetUrl } from "./asset-url.ts";
import { distinctForges, type ForgeKinds, forgeType, HOST_TOKEN, tokenOf } from "./forges.ts";
import { GITEA } from "./gitea/gitea.ts";
import { GITHUB, gitHubSource } from "./github/github.ts";
import { GITHUB_SETTINGS } from "./github/settings.ts";
import { GITLAB } from "./gitlab/gitlab.ts";
import { PLAIN_GIT } from "./plain-git/plain-git.ts";
import type { Sources } from "./source.ts";

/** A new kind of code host is a folder beside this file, and a line here. */
export const FORGE_KINDS: ForgeKinds = {
  github: GITHUB,
  gitlab: GITLAB,
  gitea: GITEA,
  git: PLAIN_GIT,
};

type TokenSettings = Record<`${string}Token`, { type: ValueType<string>; help: string; hasFlag: false }>;

/** GitHub's token belongs to the default source. */
const KINDS_WITH_TOKEN = Object.keys(FORGE_KINDS).filter((kind) => kind !== "github");

const TOKEN_SETTINGS: TokenSettings = Object.fromEntries(
  KINDS_WITH_TOKEN.map((kind) => [
    `${kind}Token`,
    { type: text("token"), help: `the token for the host of --forge ${kind}=URL`, hasFlag: false },
  ]),
);

const FORGE_SETTINGS = {
  forge: {
    type: forgeType(FORGE_KINDS),
    help: `also crawl this code host, of one of the kinds ${Object.keys(FORGE_KINDS).join(", ")}`,
    separator: LIST_SEPARATOR,
  },
  forgeTokens: {
    type: HOST_TOKEN,
    help: "a token for each host of --forge, in place of the one for its kind",
    separator: LIST_SEPARATOR,
    hasFlag: false,
  },
  forgeTimeout: { type: DURATION, help: "how long a request to such a host may stay silent", default: "20s" },
} as const satisfies SettingsTable;

export const SOURCE_SETTINGS = { ...GITHUB_SETTINGS, ...FORGE_SETTINGS, ...(TOKEN_SETTINGS as object) };

export type SourceSettings = SettingsOf<typeof SOURCE_SETTINGS>;

/** The settings of the sources that a command takes as flags. */
export const CODE_HOST_FLAGS = ["forge", "forgeTimeout", "githubTimeout"] as const;
export type CodeHostFlags = Partial<Pick<SourceSettings, (typeof CODE_HOST_FLAGS)[number]>>;

export function createSources(settings: SourceSettings, log: Log): Sources {
  const first = gitHubSource(settings, log);
  const forges = distinctForges([{ kind: first.kind, url: first.url }, ...settings.forge]).slice(1);
  const others = forges.flatMap((forge) => {
    const key = `${forge.kind}Token`;
    const value = KINDS_WITH_TOKEN.includes(forge.kind) ? (Reflect.get(settings, key) as string) : undefined;
    const token = tokenOf(forge, forges, settings.forgeTokens, { variable: variableOfFlag(flagOf(key)), value });
    const { forgeTimeout: timeout, webhookSecret } = settings;
    return FORGE_KINDS[forge.kind]?.open({ url: forge.url, token, timeout, webhookSecret, log }) ?? [];
  });
  return [first, ...others];
}

/** Where the default source has a release's file. Other kinds of host can tell only from the release's list. */
export function defaultAssetUrl([{ url }]: Sources, repository: RepositoryName, tag: string, name: string): string {
  return assetUrl(url, repository, tag, name);
}
