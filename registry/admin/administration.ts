import { mapValues } from "es-toolkit";
import type * as z from "zod";
import { requireScope, requireScopeSomewhere } from "../auth/permissions.ts";
import { EVERYTHING, type Principal } from "../domain/access/grants.ts";
import { RegistryError } from "../domain/errors.ts";
import { validInput } from "../http/request-body.ts";
import type { AdminContext, AdminOperation, AdminServices, Right } from "./operation.ts";
import { ACCESS_OPERATIONS } from "./operations/access.ts";
import { ADD_OPERATIONS } from "./operations/add.ts";
import { APPROVAL_OPERATIONS } from "./operations/approvals.ts";
import { CRAWL_OPERATIONS } from "./operations/crawls.ts";
import { DECISION_OPERATIONS } from "./operations/decisions.ts";
import { DEPRECATION_OPERATIONS } from "./operations/deprecations.ts";
import { KEY_OPERATIONS } from "./operations/keys.ts";
import { MIRROR_OPERATIONS } from "./operations/mirror.ts";
import { MOVE_OPERATIONS } from "./operations/moves.ts";
import { NOTIFY_OPERATIONS } from "./operations/notify.ts";
import { OVERVIEW_OPERATIONS } from "./operations/overview.ts";
import { PACKAGE_OPERATIONS } from "./operations/packages.ts";
import { PRIVACY_OPERATIONS } from "./operations/privacy.ts";
import { RELISTING_OPERATIONS } from "./operations/relisting.ts";
import { REMOVAL_OPERATIONS } from "./operations/removal.ts";
import { SUBMISSION_OPERATIONS } from "./operations/submissions.ts";
import { USAGE_OPERATIONS } from "./operations/usage.ts";
import { VERIFY_OPERATIONS } from "./operations/verify.ts";

/** By their ids in the OpenAPI description. A new file of operations joins this list. */
export const OPERATIONS = {
  ...ACCESS_OPERATIONS,
  ...APPROVAL_OPERATIONS,
  ...ADD_OPERATIONS,
  ...CRAWL_OPERATIONS,
  ...DECISION_OPERATIONS,
  ...DEPRECATION_OPERATIONS,
  ...KEY_OPERATIONS,
  ...MOVE_OPERATIONS,
  ...MIRROR_OPERATIONS,
  ...NOTIFY_OPERATIONS,
  ...OVERVIEW_OPERATIONS,
  ...PACKAGE_OPERATIONS,
  ...PRIVACY_OPERATIONS,
  ...RELISTING_OPERATIONS,
  ...SUBMISSION_OPERATIONS,
  ...REMOVAL_OPERATIONS,
  ...USAGE_OPERATIONS,
  ...VERIFY_OPERATIONS,
};

type Operations = typeof OPERATIONS;
export type OperationName = keyof Operations;
export type InputOf<Name extends OperationName> = z.input<Operations[Name]["input"]>;
export type OutputOf<Name extends OperationName> = Awaited<ReturnType<Operations[Name]["run"]>>;

/** All that an operator does, on the server's machine or through its API. */
export type Administration = {
  [Name in OperationName]: Record<string, never> extends InputOf<Name>
    ? (input?: InputOf<Name>) => Promise<OutputOf<Name>>
    : (input: InputOf<Name>) => Promise<OutputOf<Name>>;
};

export function administrationBy(
  perform: (operation: AdminOperation, input: Record<string, unknown>) => Promise<unknown>,
): Administration {
  return mapValues(
    OPERATIONS as Record<string, AdminOperation>,
    (operation) =>
      (input = {}): Promise<unknown> =>
        perform(operation, input),
  ) as Administration;
}

export function checkedInput({ input: schema }: AdminOperation, input: unknown): unknown {
  const { success, data, error } = schema.safeParse(input);
  if (success) return data;
  const [sentence] = error.issues.filter((issue) => issue.code === "custom" && issue.params?.isSentence);
  if (sentence) throw new RegistryError("invalid-input", sentence.message);
  return validInput(schema, input, "request");
}

function requireRight(principal: Principal, right: Right): void {
  if (right === "registry-admin") requireScope(principal, "admin", EVERYTHING);
  else requireScopeSomewhere(principal, right === "admin" ? "admin" : "approve");
}

/** Every way in leads here: a command on the server's machine, a route of the API, and an admin page. */
export async function perform(context: AdminContext, operation: AdminOperation, input: unknown): Promise<unknown> {
  requireRight(context.principal, operation.right);
  return operation.run(context, checkedInput(operation, input));
}

export function administration(services: AdminServices, principal: Principal): Administration {
  const context = { ...services, principal, partition: services.partitions.public };
  return administrationBy((operation, input) => perform(context, operation, input));
}
