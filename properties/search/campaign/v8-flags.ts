/**
 * For a process that plays traces. A run spreads its time over a great deal of code and makes much short-lived garbage,
 * so by default V8 spends a third of the CPU time compiling and collecting, on cores that other workers need.
 */
export const V8_FLAGS: readonly string[] = [
  "--min-semi-space-size=32",
  "--max-semi-space-size=32",
  "--initial-old-space-size=512",
  "--no-flush-bytecode",
  "--single-threaded-gc",
  "--max-inlined-bytecode-size-cumulative=300",
  // Later versions compile in more tiers, and refuse this flag.
  ...(process.versions.v8.startsWith("11.") ? ["--interrupt-budget=200000"] : []),
];
