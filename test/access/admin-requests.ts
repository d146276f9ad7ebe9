import { omit, pick } from "es-toolkit";
import * as z from "zod";
import { OPERATIONS } from "../../registry/admin/administration.ts";
import { hasBody, pathFieldsOf } from "../../registry/admin/operation-routes.ts";
import { ACTIONS } from "../../registry/site/admin/routes.ts";

// Admin routes name their package in the query or the body, so a walk of paths alone would stop at their input's check.

export interface AimedRequest extends RequestInit {
  path: string;
}

function fieldsFor(namespace: string, address: string) {
  return {
    address,
    namespace,
    subject: namespace,
    targets: [namespace],
    namespaces: [namespace],
    repository: `${namespace}/terraform-aws-${address.split("/").at(-2)}`,
    version: "1.0.0",
    confirmation: "1.0.0",
    reason: "Mine now.",
    name: "mine",
    scope: "admin",
    id: "00000001",
    key: "0123456789ABCDEF",
    key_base64: "AAAA",
    url: "http://127.0.0.1:1/",
    format: "json",
    effect: "deny",
    rule: namespace,
    longest_lifetime: 3600,
    required: true,
    private: false,
  };
}

const OWN_FIELDS = { addRule: { source: "oidc", kind: "group" } };

/** A valid request for every operation, aimed at one package. */
export function operationRequests(namespace: string, address: string): AimedRequest[] {
  return Object.entries(OPERATIONS).map(([name, operation]) => {
    const known = Object.keys(z.toJSONSchema(operation.input, { io: "input" }).properties ?? {});
    const input = pick({ ...fieldsFor(namespace, address), ...OWN_FIELDS[name] }, known);
    if (name === "forgetVersions") input.address = address.replace(/^[^/]*\.[^/]*\//, "");
    const { error } = operation.input.safeParse(input);
    if (error) throw new Error(`Add the fields with which ${name} gets past its input's check: ${error.message}`);
    const [method, pattern] = operation.request.split(" ");
    const path = `/api/v1${pattern.replace(/:(\w+)/g, (_, field) => input[field])}`;
    const rest = omit(input, pathFieldsOf(operation));
    return hasBody(operation)
      ? { method, path, body: JSON.stringify(rest) }
      : { method, path: `${path}?${new URLSearchParams(rest)}` };
  });
}

/** The same for the admin pages and their forms. */
export function pageRequests(namespace: string, address: string): AimedRequest[] {
  const query = new URLSearchParams(fieldsFor(namespace, address)).toString();
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  return [
    ...["packages", "package", "log"].map((page) => ({ method: "GET", path: `/admin/${page}?${query}` })),
    ...[...ACTIONS.keys()].flatMap((action) => [
      { method: "GET", path: `/admin/actions/${action}?${query}` },
      { method: "POST", path: `/admin/actions/${action}`, body: query, headers },
    ]),
  ];
}
