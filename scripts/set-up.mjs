// Makes a checkout ready to run.
import { installDependencies } from "./dependencies.mjs";

installDependencies();
await import("./build.mjs");
