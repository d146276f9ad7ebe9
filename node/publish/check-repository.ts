import { parseNamed } from "../../crawler/naming.ts";
import { requireReleases } from "../../crawler/sources/assets.ts";
import { SourceSession } from "../../crawler/sources/session.ts";
import { type Sources, sourceHost, urlOf } from "../../crawler/sources/source.ts";
import { formatAddress, whyUnaddressable } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { addressOfRepository } from "../../registry/domain/repository.ts";
import { failed, passed, type Step, warning } from "../../registry/domain/steps.ts";

/** Whether a provider's release can be crawled from a repository, going by its URL alone. */
export function checkRepository(sources: Sources, text: string, provider: string): Step {
  try {
    const repository = parseNamed(sources, text);
    const source = sources.find((candidate) => sourceHost(candidate) === repository.host) ?? sources[0];
    requireReleases(source, new SourceSession(source).client);
    const url = urlOf(source, repository);
    if (repository.owner === "") return failed("repository", `${url} is an account. Name the provider's repository.`);
    const address = addressOfRepository(repository);
    if (address?.kind === "provider" && address.name === provider && !whyUnaddressable(address))
      return passed("repository", `${url} is on ${source.label}, and is listed as ${formatAddress(address)}.`);
    return warning(
      "repository",
      `${url} is on ${source.label}, and its name does not give this provider's address. Add it with --address NAMESPACE/${provider}.`,
    );
  } catch (error) {
    if (error instanceof RegistryError) return failed("repository", error.message);
    throw error;
  }
}
