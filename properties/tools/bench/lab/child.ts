// The entry of a measuring process: it calls one exported function per message, and sends back the result.

export interface Call {
  readonly module: string;
  readonly name: string;
  readonly argument: unknown;
}

export type Reply = { readonly result: unknown } | { readonly error: string };

const BYTES_PER_RECORD = 150;

/** Stands for the rest of a program, which each full garbage collection has to trace. */
export const ballast: readonly object[] = Array.from(
  { length: (Number(process.argv[2]) * 2 ** 20) / BYTES_PER_RECORD },
  (_, id) => ({ id, name: `user ${id}`, groups: [id] }),
);

process.on("message", async ({ module, name, argument }: Call) => {
  let reply: Reply;
  try {
    reply = { result: await (await import(module))[name](argument) };
  } catch (error) {
    reply = { error: (error as Error).stack ?? String(error) };
  }
  process.send?.(reply);
});
process.on("disconnect", () => process.exit());
