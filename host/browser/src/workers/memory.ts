// Caps the memory of a core module. A browser has no setting for that, so the module's own limit is rewritten.

const PAGES_PER_MEBIBYTE = 16;
const HEADER_BYTES = 8;
const MEMORY_SECTION = 5;
const HAS_MAXIMUM = 1;

function encode(number: number): number[] {
  return number < 128 ? [number] : [(number % 128) + 128, ...encode(Math.floor(number / 128))];
}

export function withCappedMemory(module: Uint8Array<ArrayBuffer>, mebibytes: number): Uint8Array<ArrayBuffer> {
  const mostPages = mebibytes * PAGES_PER_MEBIBYTE;
  let at = HEADER_BYTES;
  const next = (): number => {
    const byte = module[at++] ?? 0;
    return byte < 128 ? byte : byte - 128 + 128 * next();
  };
  while (at < module.length) {
    const [start, section, size] = [at, next(), next()];
    const end = at + size;
    if (section === MEMORY_SECTION) {
      const [count, flags, least] = [next(), next(), next()];
      if (count === 0) break;
      if (count > 1 || flags > HAS_MAXIMUM) throw new Error("it has several memories, or a shared or 64-bit one");
      const most = Math.min(flags === HAS_MAXIMUM ? next() : mostPages, mostPages);
      const body = [count, HAS_MAXIMUM, ...encode(least), ...encode(most)];
      const middle = [section, body.length, ...body];
      const capped = new Uint8Array(start + middle.length + module.length - end);
      capped.set(module.subarray(0, start));
      capped.set(middle, start);
      capped.set(module.subarray(end), start + middle.length);
      return capped;
    }
    at = end;
  }
  return module;
}
