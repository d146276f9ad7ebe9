export function json(body: unknown, status = 200, headers: Record<string, string> = {}): Response {
  return bytes(JSON.stringify(body), "application/json; charset=utf-8", status, headers);
}

export function bytes(body: string | Uint8Array, type: string, status = 200, headers: Record<string, string> = {}) {
  const content = Buffer.from(body);
  return new Response(content, {
    status,
    headers: { "content-type": type, "content-length": String(content.length), ...headers },
  });
}

export const text = (body: string, status: number, headers: Record<string, string> = {}): Response =>
  bytes(body, "text/plain; charset=utf-8", status, headers);

export const redirect = (location: string, status: 301 | 302): Response => text("", status, { location });
