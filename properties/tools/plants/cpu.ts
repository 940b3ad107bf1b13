/** What this process has used, in all of its threads. Unlike the clock, it hardly depends on what else is running. */
export function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}
