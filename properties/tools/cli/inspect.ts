import { Command } from "commander";
import { type Inspection, inspectQueue } from "../../../impl/index.js";
import { EXIT } from "../../common/exit.js";
import { varqCommand } from "../../search/campaign/paste.js";
import { describeFindings, describeLosses, refuse, section } from "./operations.js";

export const inspectCommand: Command = new Command("inspect")
  .description("Describes a queue's directory and verifies every checksum. Writes nothing.")
  .argument("<dir>", "the queue's directory")
  .option("--json", "print the result as JSON")
  .addHelpText("after", "\nExit status: 0 healthy, 1 damaged, 2 not a queue that can be read.")
  .addHelpText("after", "\nExample:\n  varq inspect /var/spool/orders")
  .action(async (dir: string, options: { readonly json?: boolean }) => {
    const inspection = await inspectQueue(dir).catch(refuse);
    console.log(options.json ? JSON.stringify(inspection) : describe(inspection));
    process.exitCode = inspection.healthy ? EXIT.holds : EXIT.broken;
  });

function describe(inspection: Inspection): string {
  const { directory, healthy, inUse, messages, bodyBytes, diskBytes, segments, setAside } = inspection;
  const repair = `${inUse ? "Close the queue, then set" : "Set"} the damage aside with:`;
  return [
    `${directory}: ${healthy ? "healthy" : "DAMAGED"}${inUse ? ", in use" : ""}`,
    `  messages    ${messages}`,
    `  body bytes  ${bodyBytes}`,
    `  disk bytes  ${diskBytes}`,
    `  segments    ${segments.length}`,
    ...section(
      "Segments",
      segments.map(
        ({ file, bytes, messages, damaged }) =>
          `${file}: ${bytes} bytes, ${messages} live${damaged ? ", damaged" : ""}`,
      ),
    ),
    ...describeFindings("Mended on open", inspection.mendedOnOpen),
    ...describeFindings("Damage", inspection.damage),
    ...describeLosses(inspection.lost),
    ...(setAside === undefined ? [] : [`An earlier repair left its report and the damaged files in ${setAside}`]),
    ...(healthy ? [] : [repair, `  ${varqCommand("repair", { path: directory })}`]),
  ].join("\n");
}
