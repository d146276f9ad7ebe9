import * as z from "zod";
import { parseVersionRange, rangeTest } from "../../domain/constraints.ts";
import { nameRanges, withoutDeprecation } from "../../domain/deprecation.ts";
import { RegistryError } from "../../domain/errors.ts";
import { checked } from "../../domain/json-file.ts";
import type { PackageEdit } from "../../domain/package-edit.ts";
import { readPackageHeader } from "../../domain/package-file.ts";
import { type Deprecation, deprecationSchema } from "../../domain/package-schema.ts";
import { reasonSchema, WHY } from "../../domain/reason.ts";
import { isoTime } from "../../domain/time.ts";
import { distinctVersions, newestFirst } from "../../domain/version.ts";
import { openPackage, packageNameSchema } from "../managed-package.ts";
import { operation, parsedBy } from "../operation.ts";

/** Stated in docs/reference/limits.md. */
const MOST_DEPRECATIONS = 200;

const subject = {
  address: packageNameSchema,
  versions: parsedBy(parseVersionRange).optional().describe("A version, 1.x, or a constraint. Default: all."),
};

/** A list with a flaw is read as none, so writing over it would lose what someone wrote by hand. */
function deprecationsIn({ json }: PackageEdit): Deprecation[] {
  const { deprecations } = readPackageHeader(json);
  if (!deprecations && json.deprecations) checked(z.object({ deprecations: z.array(deprecationSchema) }), json);
  return deprecations ?? [];
}

/** What `deprecate` and `undeprecate` do. */
export const DEPRECATION_OPERATIONS = {
  deprecate: operation({
    request: "POST /admin/deprecate",
    summary: "Warn the users of a package, or of some of its versions, which still install",
    right: "admin",
    input: z.strictObject({ ...subject, reason: reasonSchema }),
    output: [
      "It also applies to later releases that match.",
      z.object({
        package: z.string(),
        range: z.string().optional(),
        versions: z.array(z.string()).describe("Those that match now."),
      }),
    ],
    async run(context, { address, versions: range, reason }) {
      const found = await openPackage(context, address);
      const all = [...distinctVersions((await found.read()).versions.toSorted(newestFirst)).keys()];
      const versions = all.filter(rangeTest(range));
      // An upstream has versions that are not stored here.
      if (range !== undefined && versions.length === 0 && !found.upstream)
        throw new RegistryError(
          "not-found",
          `No version of ${found.name} matches ${range}. \`status\` shows its versions.`,
        );
      await found.edit((edit) => {
        const earlier = deprecationsIn(edit);
        const last = earlier.at(-1);
        if (last && last.versions === range && last.reason === reason) return;
        const others = earlier.filter((one) => one.versions !== range);
        if (others.length >= MOST_DEPRECATIONS) {
          const message = `${found.name} has ${MOST_DEPRECATIONS} deprecations. Replace some by one with a constraint.`;
          throw new RegistryError("too-large", message);
        }
        const utc_time = isoTime(context.access.clock.now());
        edit.setHeader({ deprecations: [...others, { versions: range, reason, utc_time }] });
        edit.record({ action: "deprecated", version: range, detail: reason });
      });
      return { package: found.name, range, versions };
    },
  }),
  undeprecate: operation({
    request: "POST /admin/undeprecate",
    summary: "End all of a package's deprecations, the one with this constraint, or those of one version",
    right: "admin",
    input: z.strictObject({ ...subject, ...WHY }),
    output: ["With those that are left.", z.object({ package: z.string(), deprecations: z.array(deprecationSchema) })],
    async run(context, { address, versions: range, reason }) {
      const found = await openPackage(context, address);
      let { deprecations = [] } = await found.read();
      await found.edit((edit) => {
        const earlier = deprecationsIn(edit);
        const left = withoutDeprecation(earlier, range);
        if (!left) {
          const ranges = nameRanges(earlier);
          const message = ranges
            ? `${found.name} has no deprecation of ${range}. It has these: ${ranges}. Name one of them, or a single version.`
            : `${found.name} is not deprecated.`;
          throw new RegistryError("not-found", message);
        }
        deprecations = left;
        edit.setHeader({ deprecations: left.length > 0 ? left : undefined });
        edit.record({ action: "undeprecated", version: range, detail: reason });
      });
      return { package: found.name, deprecations };
    },
  }),
};
