import { Command } from "commander";
import { type Repair, repairQueue } from "../../../impl/index.js";
import { describeFindings, describeLosses, refuse, section } from "./operations.js";

export const repairCommand: Command = new Command("repair")
  .description("Sets a closed queue's damage aside, keeps every intact message, and lists the lost ids.")
  .argument("<dir>", "the queue's directory")
  .option("--json", "print the result as JSON")
  .addHelpText("after", "\nExit status: 0 the queue is now healthy, 2 it is in use, or not a queue that can be read.")
  .addHelpText("after", "\nExample:\n  varq repair /var/spool/orders")
  .action(async (dir: string, options: { readonly json?: boolean }) => {
    const repair = await repairQueue(dir).catch(refuse);
    console.log(options.json ? JSON.stringify(repair) : describe(repair));
  });

function describe({ directory, damage, messages, lost, journalWasDamaged, setAside }: Repair): string {
  if (damage.length === 0) return `${directory}: healthy, so nothing was changed. Messages: ${messages}`;
  const caveat = "Acked messages may be delivered again, and files that vanished with the journal cannot be named.";
  return [
    `${directory}: repaired. Messages kept: ${messages}`,
    ...describeFindings("Damage", damage),
    ...describeLosses(lost),
    ...(journalWasDamaged ? [caveat] : lost.length === 0 ? ["No message was lost."] : []),
    ...section("Set aside", setAside),
  ].join("\n");
}
