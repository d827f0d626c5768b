/** @param {string | number} time */
const millis = (time) => new Date(time).getTime();

/** The present, which for a snapshot is when it was made. */
const now = () => (snapshot ? millis(snapshot.made) : Date.now());

/** @param {number} ms */
function duration(ms) {
  const seconds = Math.max(Math.round(ms / 1000), 0);
  const minutes = Math.floor(seconds / 60);
  if (ms > 0 && ms < 950) return `${Math.max(ms / 1000, 0.1).toFixed(1)}s`;
  if (seconds < 60) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

const clocks = {
  minutes: new Intl.DateTimeFormat([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
  seconds: new Intl.DateTimeFormat([], { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" }),
  day: new Intl.DateTimeFormat([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
};

/**
 * @param {string | number} time
 * @param {keyof clocks} [precision]
 */
const clock = (time, precision = "minutes") => clocks[precision].format(millis(time));

/**
 * @param {number} n
 * @param {string} noun
 */
const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} word */
const spaced = (word) => word.replaceAll("_", " ");

/**
 * Leaves a path or a file's name as it is spelt.
 * @param {string} words
 */
const capital = (words) => (/^\S*[/._]\w/.test(words) ? words : words.charAt(0).toUpperCase() + words.slice(1));

/** @param {string} unit */
const unitName = (unit) => ({ cost_usd: "cost", ai_credits: "AI credits" })[unit] ?? spaced(unit);

/**
 * @param {string} unit
 * @param {number} value
 */
function figure(unit, value) {
  if (unit === "cost_usd") return "$" + (value > 0 && value < 0.1 ? Number(value.toFixed(4)) : value.toFixed(2));
  return value.toLocaleString([], { notation: value >= 1e4 ? "compact" : "standard", maximumFractionDigits: 1 });
}

/**
 * @param {string} unit
 * @param {number} value
 */
function amount(unit, value) {
  if (unit === "cost_usd") return figure(unit, value);
  return `${figure(unit, value)} ${value === 1 ? unitName(unit).replace(/s$/, "") : unitName(unit)}`;
}

/** @param {Usage} [usage] */
const usageText = (usage) => Object.entries(usage ?? {}).map(([unit, value]) => amount(unit, value)).join(", ");

/** @param {number} bytes */
const fileSize = (bytes) => (bytes < 1024 ? `${bytes} B` : bytes < 1 << 20 ? `${Math.round(bytes / 1024)} KB` : `${(bytes / (1 << 20)).toFixed(1)} MB`);

/** @param {...(string | false | 0 | undefined)} parts */
const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {number} share */
const percent = (share) => `${(share * 100).toFixed(3)}%`;

/**
 * Returns the colour of a status, a verdict, a check's result or a node's standing.
 * @param {string} [word]
 */
function toneOf(word) {
  const tones = {
    good: ["done", "pass", "passed", "completed", "known_failures"],
    bad: ["failed", "rework", "still_red", "critical", "high"],
    warn: ["waiting", "blocked", "choosing", "handoff", "medium"],
    busy: ["running", "active"],
  };
  return Object.keys(tones).find((tone) => tones[tone].includes(word?.toLowerCase())) ?? "idle";
}

/**
 * Returns an event's message with the word for its kind.
 * @param {Step} event
 */
function told({ event, message }) {
  const prefix = { rework: "sent back", warning: "warning", task_started: "started" }[event];
  return !prefix || message.startsWith(`${prefix} `) ? message : `${prefix}: ${message}`;
}
