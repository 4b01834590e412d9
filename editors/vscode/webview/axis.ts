// Writes simulated times, and chooses the marks of a linear axis.

/** Each unit with its size in microseconds, the largest first. */
const UNITS = [
  ['s', 1e6],
  ['ms', 1e3],
  ['µs', 1],
  ['ns', 1e-3],
] as const;

function unitFor(microseconds: number): (typeof UNITS)[number] {
  return UNITS.find(([, size]) => microseconds >= size) ?? UNITS[3];
}

export function duration(microseconds: number): string {
  const [unit, size] = unitFor(microseconds);
  return `${Number((microseconds / size).toPrecision(4))} ${unit}`;
}

/** At most `count` round times from 0 up to `length`. They share one unit, and have the digits to differ. */
export function axisMarks(length: number, count: number): { time: number; text: string }[] {
  if (!(length > 0)) return [];
  const step = roundStep(length / Math.max(1, count));
  const [unit, size] = unitFor(length);
  return Array.from({ length: Math.ceil(length / step) }, (_, index) => ({
    time: index * step,
    text: `${Number(((index * step) / size).toPrecision(12))} ${unit}`,
  }));
}

/** The least of 1, 2 or 5 times a power of ten that is not below `least`. */
function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
