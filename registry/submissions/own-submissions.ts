import { filterAsync, uniqBy } from "es-toolkit";
import type { Owner, Submission } from "../ports/author-stores.ts";
import { acceptListed } from "./accept-listed.ts";
import type { Author, AuthorPorts, User } from "./author.ts";
import { type SubmissionView, submissionView } from "./submission-view.ts";

/** Stated in docs/reference/limits.md. */
const SUBMISSIONS_SHOWN = 100;
const ORGANISATIONS_ASKED = 10;

/** A submission from before owners' ids were recorded goes by the name. */
function isOf({ id, login }: Owner, { ownerId, repository }: Submission): boolean {
  return ownerId === undefined ? repository.toLowerCase().startsWith(`${login.toLowerCase()}/`) : ownerId === id;
}

/** Those that the user was a member of when they signed in. */
export function organisationsOf({ principal }: User): Owner[] {
  const groups = principal.identity?.affiliations.filter(({ kind }) => kind === "group") ?? [];
  // A team's name has a slash, and its id is of another series.
  return groups.flatMap(({ name, id }) => (name.includes("/") ? [] : { login: name, id: Number(id) }));
}

/** Others' submissions of the user's repositories, and of those of the organisations that the user owns. */
async function submittedForUser({ submissions, roles }: AuthorPorts, user: User): Promise<Submission[]> {
  const organisations = organisationsOf(user);
  const found = (await submissions.ofOwners([user, ...organisations], SUBMISSIONS_SHOWN)).filter(
    ({ submitterId }) => submitterId !== user.key,
  );
  const concerned = organisations.filter((one) => found.some((submission) => isOf(one, submission)));
  // While GitHub is away, the user's own submissions are still shown.
  const owned = await filterAsync(
    concerned.slice(0, ORGANISATIONS_ASKED),
    async (one) => (await roles.inOrganisation(user.token, one).catch(() => "none")) === "owner",
  );
  return found.filter((submission) => [user, ...owned].some((owner) => isOf(owner, submission)));
}

async function concerning(ports: AuthorPorts, author: Author): Promise<Submission[]> {
  const own = await ports.submissions.find({ submitterId: author.key }, SUBMISSIONS_SHOWN);
  const others =
    author.kind === "user"
      ? await submittedForUser(ports, author)
      : await ports.submissions.find({ repositoryId: author.repositoryId }, SUBMISSIONS_SHOWN);
  return uniqBy([...own, ...others], ({ id }) => id)
    .sort((a, b) => b.id - a.id)
    .slice(0, SUBMISSIONS_SHOWN);
}

/** What an author has submitted, and what others have submitted of the author's repositories. Newest first. */
export async function submissionsOf(ports: AuthorPorts, author: Author): Promise<SubmissionView[]> {
  const found = await concerning(ports, author);
  return ((await acceptListed(ports, found)) > 0 ? await concerning(ports, author) : found).map(submissionView);
}
