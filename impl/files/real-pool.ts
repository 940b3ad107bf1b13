type Done<T> = (error: Error | null, result?: T) => void;

/** Runs a call of `node:fs` on the thread pool. `promisify` is too slow to use at each call. */
export function onPool<T = void>(call: (done: Done<T>) => void): Promise<T> {
  return new Promise((resolve, reject) => call((error, result) => (error ? reject(error) : resolve(result as T))));
}
