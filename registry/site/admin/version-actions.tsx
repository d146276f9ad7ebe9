import type { Child } from "hono/jsx";
import type { Administration, OutputOf } from "../../admin/administration.ts";
import { nameRanges } from "../../domain/deprecation.ts";
import { RegistryError } from "../../domain/errors.ts";
import { describeBytes } from "../../domain/limits.ts";
import { canonicalVersion } from "../../domain/version.ts";
import { Field } from "../../web/forms.tsx";
import { counted, Notice, Table } from "../../web/parts.tsx";
import { ProvenanceFacts } from "../package/provenance.tsx";
import { type Action, done, type Given, optional } from "./action.tsx";
import { Users } from "./usage-parts.tsx";

const nameOf = (given: Given): string => `${given("address")} ${given("version")}`.trim();

function decisionIn(given: Given): { address: string; version: string; reason: string } {
  return { address: given("address"), version: given("version"), reason: given("reason") };
}

function onVersion(verb: string, rest: Pick<Action, "consequences" | "perform"> & Partial<Action>): Action {
  const title = (given: Given): string => `${verb} ${nameOf(given)}`;
  return { tab: "packages", subjects: ["address", "version"], title, reason: "required", button: verb, ...rest };
}

async function usersOf(admin: Administration, given: Given): Promise<Child> {
  return (
    <>
      <h2>Who uses it</h2>
      <Users usage={await admin.usage({ address: given("address"), version: optional(given("version")) })} />
    </>
  );
}

async function provenanceOf(admin: Administration, given: Given): Promise<Child> {
  const { versions } = await admin.packageStatus({ address: given("address") });
  return <ProvenanceFacts {...versions.find(({ version }) => version === given("version"))} />;
}

function deletionPlan({ removed, shared, usage }: OutputOf<"deleteVersion">): Child {
  return (
    <>
      <Notice tone="failed">
        <strong>This cannot be undone.</strong> The version stops installing, its files are removed, and its number can
        never be used again. To keep the files, withdraw it instead.
      </Notice>
      {removed.length === 0 && <p>No stored file goes.</p>}
      <Table
        title="Files that go"
        head={["File", "Size"]}
        rows={removed.map(({ name, size }) => [name, describeBytes(size)])}
      />
      <Table
        title="Files that stay"
        head={["File", "Also used by"]}
        rows={shared.map(({ name, shared_with, shared_elsewhere }) => [
          name,
          [...shared_with, ...(shared_elsewhere ? ["other packages"] : [])].join(", "),
        ])}
      />
      <h2>Who uses it</h2>
      <Users usage={usage} />
    </>
  );
}

export const VERSION_ACTIONS: Record<string, Action> = {
  deprecate: onVersion("Deprecate", {
    consequences: () => <p>It still installs. Its users see the reason at init, on its page and in search.</p>,
    fields: (given) =>
      !given("version") && (
        <Field
          name="range"
          label="Versions (optional)"
          value={given("range")}
          hint="Such as 1.2.3, 1.x or < 2.0. Empty means all."
        />
      ),
    async perform(admin, given) {
      const { address, version, reason } = decisionIn(given);
      const result = await admin.deprecate({ address, versions: optional(version || given("range")), reason });
      return done(`${counted(result.versions.length, "version")} deprecated.`);
    },
  }),
  undeprecate: onVersion("Undeprecate", {
    reason: "optional",
    consequences: () => <p>Its users are no longer warned.</p>,
    async perform(admin, given) {
      const { address, version, reason } = decisionIn(given);
      const { deprecations } = await admin.undeprecate({
        address,
        versions: optional(version),
        reason: optional(reason),
      });
      if (deprecations.length === 0) return done(`${nameOf(given)} is no longer deprecated.`);
      return done(`It is undone. These stay deprecated: ${nameRanges(deprecations)}.`);
    },
  }),
  withdraw: onVersion("Withdraw", {
    isDestructive: true,
    consequences: async (admin, given) => (
      <>
        <Notice tone="warning">
          It stops installing: whoever has pinned or locked this version fails at their next init, and sees the reason.
          Its files stay, and it can be reinstated.
        </Notice>
        {await usersOf(admin, given)}
      </>
    ),
    perform: (admin, given) => admin.withdraw(decisionIn(given)).then(() => done(`${nameOf(given)} is withdrawn.`)),
  }),
  reinstate: onVersion("Reinstate", {
    consequences: () => <p>It installs again, with the content that it had.</p>,
    async perform(admin, given) {
      const { unlisted } = await admin.reinstate(decisionIn(given));
      if (unlisted === undefined) return done(`${nameOf(given)} is listed again.`);
      return <Notice tone="warning">{`The withdrawal has ended, but it is not listed: ${unlisted}`}</Notice>;
    },
  }),
  delete: onVersion("Delete", {
    isDestructive: true,
    consequences: async (admin, given) =>
      deletionPlan(await admin.deleteVersion({ ...decisionIn(given), reason: "A dry run.", dry_run: true })),
    fields: (given) => (
      <Field name="confirmation" label={`Type ${given("version")} to confirm`} required autocomplete="off" />
    ),
    async perform(admin, given) {
      if (canonicalVersion(given("confirmation").trim()) !== canonicalVersion(given("version")))
        throw new RegistryError("invalid-input", `Nothing was deleted. Type ${given("version")} to confirm.`);
      const { removed } = await admin.deleteVersion(decisionIn(given));
      return done(`${nameOf(given)} is deleted, with ${counted(removed.length, "file")}.`);
    },
  }),
  approve: onVersion("Approve", {
    tab: "approvals",
    consequences: async (admin, given) => (
      <>
        <p>
          It is listed at once, and everyone whose constraint allows it may get it. Only a withdrawal takes it back.
        </p>
        {await provenanceOf(admin, given)}
      </>
    ),
    perform: (admin, given) => admin.approve(decisionIn(given)).then(() => done(`${nameOf(given)} is approved.`)),
  }),
  reject: onVersion("Reject", {
    tab: "approvals",
    isDestructive: true,
    consequences: async (admin, given) => (
      <>
        <p>
          It stays unlisted, and its number stays taken. Its readers see the reason. It can still be approved later.
        </p>
        {await provenanceOf(admin, given)}
      </>
    ),
    perform: (admin, given) => admin.reject(decisionIn(given)).then(() => done(`${nameOf(given)} is rejected.`)),
  }),
};
