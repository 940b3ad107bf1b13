import { createHash } from "node:crypto";

export const MIB: number = 2 ** 20;

// A prime, so that a lost or repeated window of messages cannot line up with the expected bodies.
const PERIOD = 4099;
const POOL_BYTES = 8 * MIB;
// A longer SHAKE digest starts with the shorter one, so growing the pool does not change any load's bodies.
let pool = Buffer.alloc(0);

/** The window (messages per call) for filling a queue and checking its contents. */
export function bulkWindow(size: number): number {
  return Math.min(1024, Math.ceil(MIB / size));
}

/** An endless sequence of incompressible bodies, the same in every process, made before any clock starts. */
export class Load {
  private readonly bodies: Buffer[];

  constructor(
    readonly size: number,
    readonly window: number,
    /** The first message that `lasting` has not given. */
    public next = 0,
  ) {
    const span = Math.min(POOL_BYTES - 1, PERIOD * (size + 1));
    if (pool.length < span + size) pool = createHash("shake128", { outputLength: span + size }).digest();
    this.bodies = Array.from({ length: PERIOD + window }, (_, n) => {
      const start = ((n % PERIOD) * (size + 1)) % span;
      return pool.subarray(start, start + size);
    });
  }

  body(n: number): Buffer {
    return this.bodies[n % PERIOD] as Buffer;
  }

  /** Messages `from` up to `to`, a window at a time. */
  *windows(from: number, to: number): Generator<Buffer[]> {
    for (let n = from; n < to; n += this.window) {
      yield this.bodies.slice(n % PERIOD, (n % PERIOD) + Math.min(this.window, to - n));
    }
  }

  /** The next windows, until the time is up. */
  *lasting(seconds: number): Generator<Buffer[]> {
    const deadline = performance.now() + seconds * 1000;
    for (const bodies of this.windows(this.next, Number.POSITIVE_INFINITY)) {
      this.next += bodies.length;
      yield bodies;
      if (performance.now() >= deadline) return;
    }
  }
}

/** Checks that deliveries are the load's messages, in order. `ends` is cheap enough to use while timing. */
export class Tally {
  constructor(
    private readonly load: Load,
    private readonly compared: "every byte" | "ends",
    public count = 0,
  ) {}

  readonly take = (body: Buffer): void => {
    const expected = this.load.body(this.count);
    const last = expected.length - 1;
    const same =
      this.compared === "ends"
        ? body.length === expected.length && body[0] === expected[0] && body[last] === expected[last]
        : expected.equals(body);
    if (!same) throw new Error(`delivery ${this.count} is not the body that was published in that place`);
    this.count++;
  };

  expect(count: number): void {
    if (this.count !== count) throw new Error(`${count} messages were published, but ${this.count} were delivered`);
  }
}
