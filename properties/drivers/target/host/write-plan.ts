// What is to go wrong with Node's writes. It is kept in files, so that every thread and process of a target shares it.

/** The plan has a letter for each write to come, the next one last. */
export const WRITE = { passes: ".", isHalved: "h", fails: "f" } as const;

/** Beside the script that each Node process of the target loads first. */
export function planFiles(script: string): { readonly writes: string; readonly code: string } {
  return { writes: `${script}.writes`, code: `${script}.code` };
}
