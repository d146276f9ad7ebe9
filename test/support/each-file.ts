import { afterAll } from "vitest";
import { cleanUpGpg } from "../../testkit/gpg.ts";

afterAll(cleanUpGpg);
