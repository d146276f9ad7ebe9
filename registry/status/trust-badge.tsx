import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { keyIdOf } from "../domain/keyring.ts";
import { Icon } from "../web/icons.tsx";
import { namespaceUrl } from "../web/links.ts";
import { NextSteps } from "../web/next-steps.tsx";
import { Notice, shortened, type Tone } from "../web/parts.tsx";
import { remedyOfState } from "./remedies.ts";
import type { VersionStatus } from "./status-schema.ts";

export type Verdict = Pick<VersionStatus, "state" | "trust" | "signer" | "commit" | "reason" | "kept"> & {
  /** The host that it is mirrored or imported from. */
  upstream?: string;
};

const WORDING = {
  signed: ["passed", "Verified", "Verified against the author's key."],
  countersigned: ["warning", "Countersigned", "Countersigned by this registry."],
  unchecked: ["info", "Not yet checked", "Imported, and not yet checked."],
  unsigned: ["warning", "Unsigned", "Not signed by a registered key."],
  pinned: ["passed", "Pinned", "Pinned to a commit."],
  stored: ["passed", "Stored", "Stored by this registry."],
  tagged: ["info", "Follows its tag", "Imported, and not yet pinned."],
  withdrawn: ["failed", "Withdrawn", "Withdrawn."],
  deleted: ["failed", "Deleted", "Deleted, with its files."],
  pending: ["info", "Awaits approval", "Not approved yet."],
  rejected: ["failed", "Rejected", "Rejected."],
  missing: ["failed", "Missing", "Listed once, and missing from the data tree."],
  denied: ["failed", "Denied", "A mirror rule keeps it out."],
  blacklisted: ["failed", "Blacklisted", "Blacklisted by the operator."],
  refused: ["failed", "Refused", "Refused."],
  invalid: ["failed", "Invalid", "Invalid."],
  hidden: ["warning", "Not offered", "Not offered."],
  waiting: ["info", "Waiting", "Not yet checked."],
  ignored: ["info", "Ignored", "Ignored."],
} satisfies Record<string, [tone: Tone, badge: string, statement: string]>;

function kindOf({ state, trust, commit, kept }: Verdict): keyof typeof WORDING {
  return state === "listed" ? (trust ?? (commit ? "pinned" : kept ? "stored" : "tagged")) : state;
}

export const statementOf = (verdict: Verdict): string => mirroredWording(verdict)?.[0] ?? WORDING[kindOf(verdict)][2];

export function TrustBadge({ verdict }: { verdict: Verdict }): JSX.Element {
  const [tone, label] = WORDING[kindOf(verdict)];
  return (
    <span class={`badge ${tone}`}>
      <Icon name={tone} />
      {label}
    </span>
  );
}

export function DeprecatedBadge(): JSX.Element {
  return (
    <span class="badge warning">
      <Icon name="warning" />
      Deprecated
    </span>
  );
}

/** The statement and the explanation, where a mirror can vouch for less. */
function mirroredWording(verdict: Verdict): [string, string] | undefined {
  const { upstream, signer = "" } = verdict;
  if (!upstream) return undefined;
  const wordings: Partial<Record<keyof typeof WORDING, [string, string]>> = {
    signed: [`Verified against the key from ${upstream}.`, `Its checksums were signed with key ${keyIdOf(signer)}.`],
    countersigned: ["Only its checksums were checked.", `${upstream} has no author's key for it.`],
    tagged: ["Not stored here.", "Clients fetch it from its source, which can change it."],
  };
  return wordings[kindOf(verdict)];
}

export function Explanation({ verdict, namespace }: { verdict: Verdict; namespace: string }): JSX.Element {
  const keys = `${namespaceUrl(namespace)}#keys`;
  const mirrored = mirroredWording(verdict);
  if (mirrored) return <>{mirrored[1]}</>;
  switch (kindOf(verdict)) {
    case "signed":
      return (
        <>
          Its checksums were signed with <a href={keys}>key {keyIdOf(verdict.signer ?? "")}</a>, and clients are given
          that key alone.
        </>
      );
    case "countersigned":
      return <>No author's key vouches for it. The registry's signature shows what was listed, not who made it.</>;
    case "unchecked":
      return (
        <>
          The registry has not verified its signature. Clients check it against <a href={keys}>the namespace's keys</a>{" "}
          when they install it.
        </>
      );
    case "unsigned":
      return (
        <>Clients are given no key. Only tofu installs it, and only with this registry in place of its default one.</>
      );
    case "pinned":
      return (
        <>
          It installs <code>{verdict.commit?.slice(0, 12)}</code>, even if its tag is moved.
        </>
      );
    case "stored":
      return <>It installs from an archive that is kept here and never changes.</>;
    case "tagged":
      return <>It installs whatever its tag points at.</>;
    default:
      return <>{shortened(verdict.reason)}</>;
  }
}

/** Why a version is not listed, and what can be done about it. */
export function StateStatement({
  verdict,
  remedy,
  children,
}: {
  verdict: Verdict;
  remedy?: string;
  children: Child;
}): JSX.Element {
  const [tone, , statement] = WORDING[kindOf(verdict)];
  return (
    <Notice tone={tone}>
      <strong>{statement}</strong> {shortened(verdict.reason)}
      {remedy && <p>{remedy}</p>}
      {children}
    </Notice>
  );
}

/** What can be said for one version of the package with this address, in plain words. */
export function TrustStatement({
  address,
  ...props
}: {
  verdict: Verdict;
  namespace: string;
  address: string;
}): JSX.Element {
  const { verdict } = props;
  if (verdict.state !== "listed") {
    return (
      <StateStatement verdict={verdict} remedy={remedyOfState(verdict.state)}>
        <NextSteps
          steps={[
            { to: "manage", address },
            { to: "status", address },
          ]}
        />
      </StateStatement>
    );
  }
  const [tone] = WORDING[kindOf(verdict)];
  return (
    <Notice tone={tone}>
      <strong>{statementOf(verdict)}</strong> <Explanation {...props} />
    </Notice>
  );
}
