import * as z from "zod";
import { accessEvent } from "../../auth/access-ports.ts";
import { permits, requireScope } from "../../auth/permissions.ts";
import { makePrivate, makePublic } from "../../auth/privacy-changes.ts";
import { parseName } from "../../domain/address.ts";
import { RegistryError } from "../../domain/errors.ts";
import { WHY } from "../../domain/reason.ts";
import { type AdminContext, NO_INPUT, operation, parsedBy } from "../operation.ts";

export const namespaceSchema = parsedBy((text) => parseName(text, "namespace"));

const namespaceChange = z.strictObject({ namespace: namespaceSchema, ...WHY });

async function setClosed(context: AdminContext, isClosed: boolean, reason: string | undefined): Promise<void> {
  const { access, partitions, principal } = context;
  const action = isClosed ? "registry-closed" : "registry-opened";
  await access.store.setClosed(isClosed, accessEvent({ ...access, reason }, principal.actor, action, ""));
  await partitions.privacy.read();
}

/** What `private` does. */
export const PRIVACY_OPERATIONS = {
  listPrivateNamespaces: operation({
    request: "GET /access/namespaces",
    summary: "The private namespaces that the caller is admin of",
    right: "admin",
    input: NO_INPUT,
    output: ["Their names.", z.array(z.string())],
    run: async ({ access, principal }) =>
      (await access.store.privacy()).namespaces.filter((name) => permits(principal, "admin", name)),
  }),
  makePrivate: operation({
    request: "PUT /access/namespaces/:namespace",
    summary: "Make a namespace private that has no public file",
    right: "admin",
    input: namespaceChange,
    async run({ access, partitions, principal }, { namespace, reason }) {
      requireScope(principal, "admin", namespace);
      await partitions.requirePrivate();
      const { outbox, remembered } = partitions.public.ports;
      const ports = { ...access, outbox, remembered, reason };
      await makePrivate(ports, (await partitions.placement()).publicTree, namespace, principal.actor);
      await partitions.privacy.read();
    },
  }),
  makePublic: operation({
    request: "DELETE /access/namespaces/:namespace",
    summary: "Make a namespace public that has no private file",
    right: "admin",
    input: namespaceChange,
    async run({ access, partitions, principal }, { namespace, reason }) {
      requireScope(principal, "admin", namespace);
      await makePublic({ ...access, reason }, await partitions.placement(), namespace, principal.actor);
      await partitions.privacy.read();
    },
  }),
  isClosed: operation({
    request: "GET /access/closed",
    summary: "Whether every package needs permission",
    right: "admin",
    input: NO_INPUT,
    output: ["The answer.", z.object({ closed: z.boolean() })],
    run: async ({ access }) => ({ closed: (await access.store.privacy()).isClosed }),
  }),
  closeRegistry: operation({
    request: "PUT /access/closed",
    summary: "Require permission for every package",
    right: "registry-admin",
    input: z.strictObject(WHY),
    run: (context, { reason }) => setClosed(context, true, reason),
  }),
  openRegistry: operation({
    request: "DELETE /access/closed",
    summary: "Let anyone read the packages that are not private",
    right: "registry-admin",
    input: z.strictObject(WHY),
    async run(context, { reason }) {
      if (!context.partitions.privacy.closes) return setClosed(context, false, reason);
      throw new RegistryError(
        "conflict",
        "This server runs with --private or TOFU_REGISTRY_PRIVATE, which closes it again. Restart it without that first.",
      );
    },
  }),
};
