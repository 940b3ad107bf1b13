// The entry of a measuring process: it calls one exported function per message, and sends back the result.

export interface Call {
  readonly module: string;
  readonly name: string;
  readonly argument: unknown;
}

export type Reply = { readonly result: unknown } | { readonly error: string };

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
