import { base64ToUint8Array } from "uint8array-extras";
import * as z from "zod";
import { isRegistryAdmin } from "../../auth/admin/admins.ts";
import { parseName } from "../../domain/address.ts";
import { RegistryError } from "../../domain/errors.ts";
import { type Host, hostOf } from "../../domain/host.ts";
import type { KeyDecision } from "../../domain/namespace-file.ts";
import { reasonSchema, WHY } from "../../domain/reason.ts";
import { type Step, warning } from "../../domain/steps.ts";
import { decideKey } from "../../keys/decide-key.ts";
import { type NamedScope, parseProviderName } from "../../keys/key-scope.ts";
import { registerKey } from "../../keys/register-key.ts";
import type { RevocationReport } from "../../keys/revocation-report.ts";
import { decisionAnswer, keyAnswer } from "../../submissions/schemas.ts";
import { keysOfScope, ownedKeySchema, pageOfKeys } from "../key-pages.ts";
import { findKeys, openKeys } from "../managed-keys.ts";
import { type AdminContext, operation, parsedBy } from "../operation.ts";
import { namespaceSchema } from "./privacy.ts";

function parseOwner(text: string): Pick<NamedScope, "namespace"> & { host?: Host } {
  const [, first, rest = text] = /^([^/]*[.:][^/]*|localhost)\/(.*)$/is.exec(text.trim()) ?? [];
  const host = hostOf(first);
  return { host, namespace: parseName(host ? rest : text, "namespace") };
}

const ownerSchema = parsedBy(parseOwner).describe("Or HOST/NAMESPACE, for the keys that an upstream has served.");
const providerSchema = parsedBy(parseProviderName).optional();
const dryRunSchema = z.boolean().optional().describe("Only report.");

const decisionSchema = z.strictObject({
  namespace: ownerSchema,
  provider: providerSchema,
  key: z.string().max(200).describe("Its fingerprint, or its 16-digit id."),
  reason: reasonSchema,
  dry_run: dryRunSchema,
});

/** It is the same whether or not anyone else has the key. */
function reachSteps({ principal }: AdminContext): Step[] {
  if (isRegistryAdmin(principal)) return [];
  const remedy = "If others may trust the key, ask an admin of the whole registry to revoke it too.";
  return [warning("reach", `This reaches only the namespaces that ${principal.actor} is an admin of. ${remedy}`)];
}

async function decide(
  context: AdminContext,
  status: KeyDecision["status"],
  { namespace: owner, provider, key, reason, dry_run: dryRun }: z.output<typeof decisionSchema>,
): Promise<RevocationReport> {
  const { ports, reach } = await openKeys(context, { ...owner, provider });
  const { actor } = context.principal;
  const report = await decideKey(ports, { ...owner, provider, key, status, reason, actor, reach, dryRun });
  return status === "revoked" ? { ...report, steps: [...report.steps, ...reachSteps(context)] } : report;
}

/** What `key` does. */
export const KEY_OPERATIONS = {
  listKeys: operation({
    request: "GET /admin/keys",
    summary: "A page of the registered keys that the caller manages, with their states",
    right: "admin",
    input: z.strictObject({
      namespace: ownerSchema.optional(),
      provider: providerSchema,
      cursor: z.string().optional(),
    }),
    output: [
      "The last page has no cursor, and one namespace has one page.",
      z.object({ keys: z.array(ownedKeySchema), cursor: z.string().optional() }),
    ],
    async run(context, { namespace, provider, cursor }) {
      if (!namespace && provider) throw new RegistryError("invalid-input", "--provider needs --namespace.");
      if (!namespace) return pageOfKeys(context, cursor);
      const { ports, scope } = await findKeys(context, { ...namespace, provider }, "read");
      return { keys: await keysOfScope(ports, scope) };
    },
  }),
  addKey: operation({
    request: "POST /admin/keys",
    summary: "Check public keys against real releases, and register or update them",
    right: "admin",
    input: z.strictObject({
      namespace: namespaceSchema,
      provider: providerSchema,
      key_base64: z.base64().describe("A file of one or more public keys, armored or binary."),
      dry_run: dryRunSchema,
      ask_before_revoking: z
        .boolean()
        .optional()
        .describe("A copy that revokes something is only reported, with the outcome `unconfirmed`."),
      offline: z.boolean().optional().describe("No code host is asked for releases to check them against."),
      ...WHY,
    }),
    output: [
      "The report. If the keys are refused, a failed step says why.",
      keyAnswer.omit({ errors: true, code: true }),
    ],
    async run(context, { key_base64, dry_run: dryRun, ask_before_revoking: asksBeforeRevoking, offline, ...named }) {
      const { ports, reach } = await openKeys(context, named);
      const request = { ...named, bytes: base64ToUint8Array(key_base64), dryRun, asksBeforeRevoking, reach };
      const { keys, revokes, ...report } = await registerKey(offline ? { ...ports, host: undefined } : ports, {
        ...request,
        actor: context.principal.actor,
      });
      if (revokes) report.steps.push(...reachSteps(context));
      return { ...report, fingerprints: keys.map(({ fingerprint }) => fingerprint) };
    },
  }),
  retireKey: operation({
    request: "POST /admin/keys/retire",
    summary: "Let a key sign nothing new, and keep what it signed",
    right: "admin",
    input: decisionSchema,
    output: ["The report.", decisionAnswer],
    run: (context, input) => decide(context, "retired", input),
  }),
  revokeKey: operation({
    request: "POST /admin/keys/revoke",
    summary: "Distrust a key in all that the caller administers, and withdraw the versions that it signed",
    right: "admin",
    input: decisionSchema,
    output: ["The report. A failed step names a place where it could not be revoked.", decisionAnswer],
    run: (context, input) => decide(context, "revoked", input),
  }),
};
