export const encodePath = (path: string): string => path.split("/").map(encodeURIComponent).join("/");

/** A package's page, or one under it. */
export function packageUrl(address: string, ...rest: string[]): string {
  const root = address.split("/").length === 2 ? "providers" : "modules";
  return `/${encodePath([root, address, ...rest].filter(Boolean).join("/"))}`;
}

export const namespaceUrl = (namespace: string): string => `/namespaces/${encodeURIComponent(namespace)}`;
