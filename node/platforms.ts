import { InvalidArgumentError } from "commander";

const GO_NAMES: Record<string, string> = { win32: "windows", sunos: "solaris", x64: "amd64", ia32: "386" };

export const THIS_PLATFORM = [process.platform, process.arch].map((name) => GO_NAMES[name] ?? name).join("_");

export function platform(text: string): string {
  const name = text.trim().toLowerCase().replace("/", "_");
  if (/^[a-z0-9]{1,32}_[a-z0-9]{1,32}$/.test(name)) return name;
  throw new InvalidArgumentError("Write a platform as OS_ARCH, such as linux_amd64.");
}
