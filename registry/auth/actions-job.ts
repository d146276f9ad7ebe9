import * as z from "zod";
import type { Job } from "./caller.ts";
import { badToken, claimedIssuer, type OidcVerifier } from "./oidc.ts";

const id = z
  .string()
  .regex(/^\d{1,15}$/)
  .transform(Number);

/** `sub` is not read: each repository can change its form. */
const claims = z.object({
  repository: z.string(),
  repository_id: id,
  repository_owner_id: id,
  ref: z.string(),
  event_name: z.string(),
});

export async function identifyActionsJob(verifier: OidcVerifier, token: string): Promise<Job> {
  if (claimedIssuer(token) === undefined) {
    throw badToken(
      "That is not an OIDC token. This registry takes no personal access token and no GITHUB_TOKEN: give the job `id-token: write`, and send the token that it then requests.",
    );
  }
  const { data } = claims.safeParse(await verifier.verify(token));
  if (!data) throw badToken("The token does not describe a GitHub Actions job.");
  return {
    kind: "job",
    repository: data.repository,
    repositoryId: data.repository_id,
    ownerId: data.repository_owner_id,
    ref: data.ref,
    event: data.event_name,
  };
}
