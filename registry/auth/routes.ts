import { principalSchema } from "../domain/access/grants.ts";
import { isoTime } from "../domain/time.ts";
import { API_PATH, principalOf, route } from "../http/route.ts";

export const WHO_AM_I = route(
  `GET ${API_PATH}/whoami`,
  {
    target: "registry",
    permission: "authenticated",
    api: {
      id: "whoAmI",
      summary: "Whom a token stands for, and what it may do",
      answers: { 200: ["The token is valid.", principalSchema] },
    },
  },
  (context, call) => {
    const { actor, grants, expiresAt } = principalOf(call);
    return context.json({ actor, grants, expires: expiresAt === undefined ? undefined : isoTime(expiresAt) });
  },
);
