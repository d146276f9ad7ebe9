import * as z from "zod";
import { requireScope } from "../../auth/permissions.ts";
import { allowUnsigned, entriesOf, forgetMissing } from "../../catalog/operator-decisions.ts";
import { formatAddress, parseAddress } from "../../domain/address.ts";
import { RegistryError } from "../../domain/errors.ts";
import { reasonSchema } from "../../domain/reason.ts";
import { isoTime } from "../../domain/time.ts";
import { parseVersion } from "../../domain/version.ts";
import { forgetKeyFiles } from "../../keys/forget-keys.ts";
import { partitionsShown } from "../../status/combined-figures.ts";
import { openPackage, packageNameSchema, partitionOf, requireOwn } from "../managed-package.ts";
import { operation, parsedBy } from "../operation.ts";
import { namespaceSchema } from "./privacy.ts";

export const versionSchema = parsedBy(parseVersion);

/** The input of a decision about one version. */
export const versionDecision = z.strictObject({
  address: packageNameSchema,
  version: versionSchema,
  reason: reasonSchema,
});

export const decidedSchema = z.object({ package: z.string(), version: z.string() });

/** What `withdraw`, `forget` and `allow-unsigned` do. */
export const DECISION_OPERATIONS = {
  withdraw: operation({
    request: "POST /admin/withdraw",
    summary: "Stop serving one version, and tell its users why",
    right: "admin",
    input: versionDecision,
    output: ["It is withdrawn. Its record stays, so that no crawl lists it again.", decidedSchema],
    async run(context, { address, version, reason }) {
      const found = await openPackage(context, address);
      const entries = entriesOf(await found.read(), found.address, version);
      const withdrawal = { reason, utc_time: isoTime(context.access.clock.now()), by: "operator" };
      await found.edit((edit) => {
        for (const entry of entries) edit.withdraw(entry.version, withdrawal);
      });
      return { package: found.name, version };
    },
  }),
  forgetVersions: operation({
    request: "POST /admin/forget-versions",
    summary: "Stop reporting a package's missing versions",
    right: "admin",
    input: z.strictObject({ address: parsedBy(parseAddress), reason: reasonSchema }),
    output: ["Their numbers stay taken.", z.object({ package: z.string(), versions: z.array(z.string()) })],
    async run({ partitions, principal }, { address, reason }) {
      const { actor } = requireScope(principal, "admin", address);
      const [name, versions] = [formatAddress(address), [] as string[]];
      // Without its file, nothing shows whether the package was a private one.
      for (const { ports } of await partitionsShown(partitions, partitions.public))
        for (const version of await forgetMissing(ports, address, { actor, reason })) versions.push(version);
      if (versions.length > 0) return { package: name, versions };
      throw new RegistryError("not-found", `No version of ${name} is reported as missing.`);
    },
  }),
  forgetKeyFiles: operation({
    request: "POST /admin/forget-keys",
    summary: "Stop reporting a namespace's key files that are gone",
    right: "admin",
    input: z.strictObject({ namespace: namespaceSchema, reason: reasonSchema }),
    output: ["Revocations and retirements stay in force.", z.object({ paths: z.array(z.string()) })],
    async run(context, { namespace, reason }) {
      const { actor } = requireScope(context.principal, "admin", namespace);
      const paths = await forgetKeyFiles((await partitionOf(context, namespace)).ports, namespace, { actor, reason });
      if (paths.length > 0) return { paths };
      throw new RegistryError(
        "not-found",
        `No key file of ${namespace} is reported as missing. For a package, give its whole address.`,
      );
    },
  }),
  allowUnsigned: operation({
    request: "POST /admin/allow-unsigned",
    summary: "Admit unsigned releases of a provider that used to sign",
    right: "admin",
    input: z.strictObject({ address: packageNameSchema, reason: reasonSchema }),
    output: ["It holds until the provider has a key again.", z.object({ package: z.string() })],
    async run(context, { address: named, reason }) {
      const { name, address, partition } = requireOwn(await openPackage(context, named));
      if (address.kind !== "provider")
        throw new RegistryError("invalid-input", "Only providers are signed. Write NAMESPACE/NAME.");
      await allowUnsigned(partition.ports, address, { actor: context.principal.actor, reason });
      return { package: name };
    },
  }),
};
