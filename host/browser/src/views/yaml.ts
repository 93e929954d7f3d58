// Writes JSON data as the YAML in which people know their manifests.

const PLAIN = /^[A-Za-z_/(][\w ./@()=+:-]*$/;
const NOT_TEXT = /^(true|false|null|yes|no|on|off|y|n)$|: |[: ]$/i;
/** Such text could not stand in a block as it is. */
const NOT_FOR_BLOCK = /^\s|\n\n$|(?![\n\t])\p{Cc}/u;

function scalar(value: unknown): string {
  return typeof value === "string" && PLAIN.test(value) && !NOT_TEXT.test(value) ? value : JSON.stringify(value);
}

const isFilled = (value: unknown): value is object =>
  typeof value === "object" && value !== null && Object.keys(value).length > 0;
const indented = (lines: string[]) => lines.map((line) => `  ${line}`);

function linesOf(value: unknown): string[] {
  if (typeof value === "string" && value.includes("\n") && !NOT_FOR_BLOCK.test(value))
    return [value.endsWith("\n") ? "|" : "|-", ...value.replace(/\n$/, "").split("\n")];
  if (!isFilled(value)) return [scalar(value)];
  return Object.entries(value).flatMap(([key, child]: [string, unknown]) => {
    const lines = linesOf(child);
    const start = Array.isArray(value) ? "-" : `${scalar(key)}:`;
    if (isFilled(child) && !Array.isArray(value)) return [start, ...indented(lines)];
    return [`${start} ${lines[0] ?? ""}`, ...indented(lines.slice(1))];
  });
}

export const toYaml = (value: unknown) => linesOf(value).join("\n");
