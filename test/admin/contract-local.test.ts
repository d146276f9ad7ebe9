import { administrationContract } from "./contract.ts";

administrationContract("local");
