/** Node warns of a leak when a signal has over ten listeners, so all callbacks for one signal share one listener. */
class Listener {
  readonly callbacks = new Set<() => void>();

  handleEvent(): void {
    for (const callback of this.callbacks) callback();
  }
}

const listeners = new WeakMap<AbortSignal, Listener>();

/** Gives a function that cancels the call. */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  const listener = listeners.get(signal) ?? new Listener();
  listeners.set(signal, listener);
  if (listener.callbacks.size === 0) signal.addEventListener("abort", listener);
  listener.callbacks.add(callback);
  return () => {
    listener.callbacks.delete(callback);
    if (listener.callbacks.size === 0) signal.removeEventListener("abort", listener);
  };
}
