// The text that `strace -f -y -xx` writes. Every byte of a string or a path is in hex, so neither can hold a comma or a
// bracket. A call that another thread's line interrupts is split in two:
//
//   812 fsync(18<\x2f\x71> <unfinished ...>
//   809 write(18<\x2f\x71>, "\x68\x69", 2) = 2
//   812 <... fsync resumed>)              = 0

export interface SystemCall {
  readonly thread: number;
  readonly name: string;
  readonly args: readonly string[];
  /** -1 if it failed. */
  readonly result: number;
  /** What follows the result: the path of a new descriptor, or the error. */
  readonly detail: string;
  /** Line numbers. */
  readonly began: number;
  readonly ended: number;
}

/** The process that runs a target writes this prefix and a word to /dev/null, to mark the queue's calls in the log. */
export const MARK = "varq:";
/** The word that is written just before a write with an injected fault. */
export const FAULT_MARK = "fault";

const UNFINISHED = " <unfinished ...>";
const HEAD = /^(\d+) +(?:<\.\.\. \w+ resumed>|(\w+)\()/;
const TAIL = /^\) += (0x[\da-f]+|-?\d+)(.*)$/;

/** The calls that returned, in the order in which they did. */
export function parseLog(log: string): SystemCall[] {
  const calls: SystemCall[] = [];
  const unfinished = new Map<number, { name: string; text: string; began: number }>();
  for (const [ended, line] of log.split("\n").entries()) {
    const head = HEAD.exec(line);
    if (!head) continue;
    const thread = Number(head[1]);
    const start = head[2] === undefined ? unfinished.get(thread) : { name: head[2], text: "", began: ended };
    unfinished.delete(thread);
    if (!start) continue;
    const text = start.text + line.slice(head[0].length);
    if (text.endsWith(UNFINISHED)) {
      unfinished.set(thread, { ...start, text: text.slice(0, -UNFINISHED.length) });
      continue;
    }
    const close = text.lastIndexOf(")", text.lastIndexOf(" = "));
    const [, result, detail = ""] = TAIL.exec(text.slice(close)) ?? [];
    if (result === undefined) continue;
    const args = splitArguments(text.slice(0, close));
    calls.push({ thread, name: start.name, args, result: Number(result), detail, began: start.began, ended });
  }
  return calls;
}

function splitArguments(text: string): string[] {
  const args: string[] = [];
  let [depth, from] = [0, 0];
  for (const { 0: mark, index } of text.matchAll(/[,[\]{}()]/g)) {
    if (mark !== ",") depth += "[{(".includes(mark) ? 1 : -1;
    else if (depth === 0) {
      args.push(text.slice(from, index).trim());
      from = index + 1;
    }
  }
  return [...args, text.slice(from).trim()];
}

/** The value of a hex digit, from the character code of `0` to `9` or `a` to `f`. */
const digitOf = (code: number): number => (code & 15) + 9 * (code >> 6);

/** Decodes `\x68\x69`. Stripping each `\x` for `Buffer.from` would be the main cost of parsing a large write. */
function fromHex(text: string): Buffer {
  const bytes = Buffer.allocUnsafe(text.length >> 2);
  for (let at = 0; at < bytes.length; at++) {
    bytes[at] = 16 * digitOf(text.charCodeAt(4 * at + 2)) + digitOf(text.charCodeAt(4 * at + 3));
  }
  return bytes;
}

/** A string, or all the strings of a vector. */
export function bytesOf(argument = ""): Buffer {
  return Buffer.concat(argument.split('"').flatMap((part, index) => (index % 2 === 1 ? [fromHex(part)] : [])));
}

/** The path that follows a descriptor. */
export function pathOf(argument = ""): string {
  return fromHex(/<((?:\\x..)*)/.exec(argument)?.[1] ?? "").toString();
}

/** A number, a descriptor, or the first number in brackets. Nothing for NULL. */
export function numberOf(argument = ""): number | undefined {
  const digits = /^\[?(-?0x[\da-f]+|-?\d+)/.exec(argument)?.[1];
  return digits === undefined ? undefined : Number(digits);
}
