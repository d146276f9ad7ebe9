import { administrationContract } from "./contract.ts";

administrationContract("node");
