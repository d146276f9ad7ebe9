import { administrationContract } from "./contract.ts";

administrationContract("workerd");
