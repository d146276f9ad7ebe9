import * as z from "zod";
import { describeGrant, type Grant, SCOPES } from "../../registry/domain/access/grants.ts";
import { readAll } from "../../registry/domain/bytes.ts";
import { parseJson } from "../../registry/domain/json-file.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { Remote } from "../../registry/net/remote.ts";
import type { Examination } from "./examination.ts";

export interface Standing {
  isKnown: boolean;
  grants: Grant[];
  detail: string;
}

const identity = z.object({
  actor: z.string(),
  grants: z.array(z.object({ scope: z.enum(SCOPES), targets: z.array(z.string()) })),
});

/**
 * What the registry makes of the token. The protocols cannot say: they ignore a stranger's token, and answer 404 to
 * one without permission. Undefined if the registry is not a tofu-registry.
 */
export async function standingOf(examination: Examination, service: URL, token: string): Promise<Standing | undefined> {
  if (!/\/v1\/(provider|module)s\/?$/.test(service.pathname)) return undefined;
  const url = service.origin + service.pathname.replace(/\/v1\/\w+\/?$/, "/api/v1/whoami");
  const remote = new Remote({ credentials: { origin: service.origin, token }, outbound: examination.outbound });
  const subject = `The token in ${examination.credential?.place}`;
  try {
    const { actor, grants } = identity.parse(
      parseJson(await remote.get(url, ({ body }) => readAll(body, MIB, url), true)),
    );
    const may = [...new Set(grants.map(describeGrant))].join("; ") || "do nothing, since no trust rule matches";
    return { isKnown: true, grants, detail: `${subject} is that of ${actor}, which may ${may}.` };
  } catch {
    const { code, explanation } = examination.latest;
    if (code !== "unauthenticated") return undefined;
    return { isKnown: false, grants: [], detail: `${subject} is ignored by the registry.${explanation}` };
  }
}
