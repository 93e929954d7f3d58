// Files from the user's disk, as the engine's `Folder` holds them.

/** A file that is not text is held as this mark and then its bytes in base64. */
const BINARY_MARK = "\0base64,";
/** The page has no use for these, and `.caisson` holds the key to the state. */
const SKIPPED_FOLDERS = [".caisson", ".git", "node_modules"];
/** A link may hold no more than this either. */
const MOST_BYTES = 64 << 20;
const MOST_FILES = 5000;

/** Each path starts with the name of the file or folder that was dropped or picked. */
export type Picked = [path: string, file: File][];

export const isBinary = (content: string) => content.startsWith(BINARY_MARK);

export function sizeOfBinary(content: string): number {
  return Math.floor(((content.replace(/=+$/, "").length - BINARY_MARK.length) * 3) / 4);
}

export function toBase64(bytes: Uint8Array): string {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

function contentOf(bytes: Uint8Array): string {
  try {
    // A template gets a file's very bytes, so a byte order mark stays.
    if (!bytes.includes(0)) return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    // It is not UTF-8.
  }
  return BINARY_MARK + toBase64(bytes);
}

const isWanted = (path: string) => !path.split("/").some((name) => SKIPPED_FOLDERS.includes(name));

export function pickedIn(input: HTMLInputElement): Picked {
  return [...(input.files ?? [])].map((file) => [file.webkitRelativePath || file.name, file]);
}

/** Must be called during the event, after which the browser forgets what was dropped. */
export async function droppedIn(transfer: DataTransfer): Promise<Picked> {
  const items = [...transfer.items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()] as const);
  const picked: Picked = [];
  for (const [entry, file] of items) {
    if (entry?.isDirectory) await walk(entry, picked);
    else if (file) picked.push([file.name, file]);
  }
  return picked;
}

async function walk(entry: FileSystemEntry, picked: Picked): Promise<void> {
  const path = entry.fullPath.replace(/^\//, "");
  if (!isWanted(path) || picked.length > MOST_FILES) return;
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    picked.push([path, file]);
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  // Each read gives only some of the entries.
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return;
    for (const inner of entries) await walk(inner, picked);
  }
}

/** Returns the content of each file by its path, and apart from those the files that may be drivers. */
export async function read(picked: Picked): Promise<{ files: Record<string, string>; drivers: File[] }> {
  const wanted = picked.filter(([path]) => isWanted(path));
  if (wanted.length > MOST_FILES) throw new Error(`That is more than ${MOST_FILES} files. Add a smaller folder.`);
  const drivers = wanted.map(([, file]) => file).filter((file) => file.name.endsWith(".wasm"));
  const others = wanted.filter(([, file]) => !drivers.includes(file));
  if (others.reduce((sum, [, file]) => sum + file.size, 0) > MOST_BYTES)
    throw new Error(`That is more than ${MOST_BYTES >> 20} MiB. Add a smaller folder.`);
  const files: [string, string][] = [];
  for (const [path, file] of others) files.push([path, contentOf(new Uint8Array(await file.arrayBuffer()))]);
  return { files: Object.fromEntries(files), drivers };
}

/** If the files are one folder that has a root stack, returns them by their paths from that folder. */
export function asRootStack(files: Record<string, string>): Record<string, string> | undefined {
  const entries = Object.entries(files);
  const folder = /^[^/]*\//.exec(entries[0]?.[0] ?? "")?.[0];
  if (folder === undefined || !entries.every(([path]) => path.startsWith(folder))) return undefined;
  // Only a root stack may declare drivers. Any other is a module, for the open stack to nest.
  const stack = files[`${folder}caisson.yaml`] ?? files[`${folder}caisson.yml`] ?? "";
  if (!/^\uFEFF?drivers\s*:/m.test(stack)) return undefined;
  return Object.fromEntries(entries.map(([path, content]) => [path.slice(folder.length), content]));
}
