import { Command } from "commander";
import { EXIT } from "../../common/exit.js";
import { type Conformance, conform } from "../../search/conform/conform.js";
import { loadRecordings } from "../../search/conform/recording.js";

const SHOWN_DIFFERENCES = 10;

export const conformCommand: Command = new Command("conform")
  .description("Checks the model against recordings of RabbitMQ's own variable queue.")
  .argument("<file>", "recordings, one JSON object a line")
  .option("--json", "print the result as JSON")
  .addHelpText("after", "\nExample:\n  varq conform properties/search/conform/recordings.jsonl")
  .action(async (file: string, options: { readonly json?: boolean }) => {
    const conformance = conform(await loadRecordings(file));
    const holds = conformance.differences.length === 0;
    console.log(options.json ? JSON.stringify({ holds, ...conformance }) : describe(conformance, file));
    process.exitCode = holds ? EXIT.holds : EXIT.broken;
  });

function describe(conformance: Conformance, file: string): string {
  const { recordings, stepsInFull, stepsByDelivery, deliveries, redeliveries, differences } = conformance;
  return [
    ...differences
      .slice(0, SHOWN_DIFFERENCES)
      .flatMap(({ line, step, op, field, rabbitmq, model }) => [
        `${file}, line ${line}, step ${step} (${op}): a difference in ${field}`,
        `  RabbitMQ: ${rabbitmq}`,
        `  model:    ${model}`,
      ]),
    `${stepsInFull} steps compared in full: lanes, states, reads and deliveries`,
    `${stepsByDelivery} steps compared by delivery, from a recording's first requeue, purge, restart or crash on`,
    `${deliveries} deliveries among them, ${redeliveries} flagged as redelivered`,
    differences.length === 0
      ? `The model agrees with all ${recordings} recordings.`
      : `The model differs from ${differences.length} of ${recordings} recordings.`,
  ].join("\n");
}
