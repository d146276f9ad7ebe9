import { isEqual } from "es-toolkit";
import { isOpenRepository } from "../../registry/net/module-sources.ts";
import type { RegistryClient } from "../../registry/net/registry-client.ts";

// A token is often set for another package's sake. So a package needs one unless it is seen to be given out without.

/** Files are fetched without the token, so the same links lead to the same content. */
export async function needsRegistryToken(
  client: RegistryClient,
  askForLinks: (client: RegistryClient) => Promise<unknown>,
): Promise<boolean> {
  if (!client.withoutToken) return false;
  try {
    return !isEqual(await askForLinks(client.withoutToken), await askForLinks(client));
  } catch {
    return true;
  }
}

/** Git does not say whether it used GH_TOKEN, a credential helper or a key. */
export async function needsGitCredentials({ remote }: RegistryClient, repositories: string[]): Promise<boolean> {
  return (await Promise.all(repositories.map((url) => isOpenRepository(remote, url)))).includes(false);
}

export function describeNeed({ needs_token }: { needs_token?: boolean }): string {
  return needs_token ? ", which needed credentials" : "";
}
