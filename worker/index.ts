import { waitUntil } from "cloudflare:workers";
import { SHARE } from "./budget.ts";
import { createHandlers } from "./handlers.ts";

export default createHandlers(SHARE, waitUntil);
