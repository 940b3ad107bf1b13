/** Such as "1 run" or "1,200 runs". */
export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count === Infinity ? "any number of" : count.toLocaleString("en")} ${count === 1 ? one : many}`;
}
