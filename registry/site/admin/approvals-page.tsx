import type { Child } from "hono/jsx";
import type { PendingVersion } from "../../admin/operations/approvals.ts";
import type { SubmissionView } from "../../submissions/submission-view.ts";
import { Table, Time } from "../../web/parts.tsx";
import { ActionLink, Actions, type AdminPage, adminPage, isAdmin, ManagedLink } from "./frame.tsx";

function decisions(suffix: string, subject: string, values: Record<string, string | number>): Child {
  return (
    <Actions>
      <ActionLink action={`approve${suffix}`} label="Approve" subject={subject} values={values} />
      <ActionLink action={`reject${suffix}`} label="Reject" subject={subject} values={values} />
    </Actions>
  );
}

function versionRow({ address, version, since, provenance }: PendingVersion): Child[] {
  return [
    <>
      <ManagedLink address={address} /> <span class="version">{version}</span>
    </>,
    provenance?.publisher ?? "The registry fetched it",
    <Time at={since} exact />,
    decisions("", `${address} ${version}`, { address, version }),
  ];
}

function submissionRow({ id, repository, submitter, submitted }: SubmissionView): Child[] {
  return [repository, submitter, <Time at={submitted} exact />, decisions("-submission", repository, { id })];
}

export const approvalsPage: AdminPage = async (request) => {
  const { admin } = request;
  const { pending, more } = await admin.listPending();
  const { namespaces, upstreams } = await admin.listApprovalSettings();
  const submissions = isAdmin(request) ? (await admin.waitingSubmissions()).submissions : [];
  const subjects = [...namespaces, ...upstreams];
  return adminPage(
    request,
    { tab: "approvals" },
    <>
      <h2>Versions that wait</h2>
      {pending.length === 0 && <p class="muted">No version waits.</p>}
      <Table head={["Version", "Published by", "Since", "Actions"]} rows={pending.map(versionRow)} />
      {more && <p class="hint">More are shown as these are decided.</p>}
      <Table
        title="Submitted repositories"
        head={["Repository", "Submitted by", "Since", "Actions"]}
        rows={submissions.map(submissionRow)}
      />
      <h2>Where approval is required</h2>
      {subjects.length === 0 && <p class="muted">Nowhere: a new version is listed once it passes the checks.</p>}
      <Table
        head={["Namespace or upstream", "Actions"]}
        rows={subjects.map((subject) => [
          subject,
          isAdmin(request) && (
            <ActionLink action="waive-approval" label="Waive" subject={subject} values={{ subject }} />
          ),
        ])}
      />
      {isAdmin(request) && <ActionLink action="require-approval" label="Require approval" />}
    </>,
  );
};
