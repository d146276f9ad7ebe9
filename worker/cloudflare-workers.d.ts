// The ambient types of @cloudflare/workers-types would replace Node's globals in the rest of the code.
declare module "cloudflare:workers" {
  export function waitUntil(work: Promise<unknown>): void;
}
