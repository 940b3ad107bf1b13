import { Command } from "commander";

export const conformCommand: Command = new Command("conform");
