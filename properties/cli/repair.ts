import { Command } from "commander";

export const repairCommand: Command = new Command("repair");
