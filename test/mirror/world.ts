import { createWarmWorld } from "../support/warm.ts";

/** The crawler's tests hold the GitHub stand-in to its published schema, which is slow to load. */
export const quickWorld = () => createWarmWorld({ validate: false });
