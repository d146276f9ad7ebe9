// Loaded before a program, to print what it used as its last line.
import { readFileSync } from "node:fs";

process.on("exit", () => {
  const { user, system } = process.cpuUsage();
  const kibibytes = Number(/VmHWM:\s+(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))?.[1]);
  console.log(JSON.stringify({ cpuSeconds: (user + system) / 1e6, megabytes: (kibibytes * 1024) / 1e6 }));
});
