// Figures, times and addresses as text. A figure that is not known is a dash.

/** @typedef {(value: number | null | undefined) => string} Format */

/** @type {(format: (value: number) => string) => Format} */
const orDash = (format) => (value) => (typeof value === "number" ? format(value) : "–");

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const rounded = (/** @type {number} */ value) => Number(value.toFixed(value < 10 ? 1 : 0));

export const count = orDash(whole.format);
export const compact = orDash((value) => short.format(rounded(value)));
export const rate = orDash((value) => `${value < 10 ? rounded(value) : count(value)} rows/s`);

/** @type {(number: number, noun: string, plural?: string) => string} */
export const counted = (number, noun, plural = `${noun}s`) => `${count(number)} ${number === 1 ? noun : plural}`;

export const bytes = orDash((value) => {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  return `${rounded(value / 1024 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
});

export const duration = orDash((seconds) => {
  /** @type {(amount: number, per: number, large: string, small: string) => string} */
  const split = (amount, per, large, small) =>
    `${Math.floor(amount / per)} ${large}${amount % per ? ` ${amount % per} ${small}` : ""}`;
  if (seconds === 0) return "0 s";
  if (Math.abs(seconds) < 0.9995) return `${rounded(seconds * 1000)} ms`;
  if (seconds < 59.5) return `${rounded(seconds)} s`;
  if (seconds < 3600) return split(Math.round(seconds), 60, "min", "s");
  if (seconds < 86400) return split(Math.round(seconds / 60), 60, "h", "min");
  return split(Math.round(seconds / 3600), 24, "d", "h");
});

// In the browser's time zone.
/** @type {(time: string | number | null) => string} */
export const dateTime = (time) => {
  const date = new Date(time ?? Number.NaN);
  if (Number.isNaN(date.getTime())) return "–";
  return new Date(date.getTime() - date.getTimezoneOffset() * 60000).toISOString().slice(0, 19).replace("T", " ");
};

export const clock = (/** @type {string | number} */ time) => dateTime(time).slice(-8);

export const capital = (/** @type {string} */ text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Picks the database and its server from a libpq connection string. */
export const database = (/** @type {string} */ address) => {
  const field = (/** @type {string} */ name) => {
    const [, quoted, bare] = address.match(`(?:^| )${name}=(?:'((?:\\\\.|[^'])*)'|(\\S*))`) ?? [];
    return quoted?.replace(/\\(.)/g, "$1") ?? bare;
  };
  return { name: field("dbname") ?? address, server: [field("host"), field("port")].filter(Boolean).join(":") };
};

export const rowText = (/** @type {Row} */ row) =>
  Object.entries(row)
    .map(([column, value]) => `${column}=${value ?? "NULL"}`)
    .join(", ");

/** @type {(filter: string, ...texts: (string | null)[]) => boolean} */
export const matches = (filter, ...texts) => texts.join("\n").toLowerCase().includes(filter.trim().toLowerCase());

/** @type {(...parts: string[]) => string} */
export const route = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;
