import { alignColumns } from "../../src/output/text.ts";

/** Prints measurements under a title. */
export function printFigures(title: string, unit: string, figures: Record<string, number>) {
  const rows = Object.entries(figures).map(([name, value]) => [
    `  ${name}`,
    `${value.toFixed(value < 10 ? 2 : 1).padStart(8)} ${unit}`,
  ]);
  console.log([title, ...alignColumns(rows), ""].join("\n"));
}

/** A figure, and the most that it may be. Without that, it is only shown. */
export type Score = [name: string, value: number, most?: number];

/** Prints each figure beside its target, and fails the script if one is missed. */
export function printScores(scores: readonly Score[]) {
  const rows = scores.map(([name, value, most]) => [
    name,
    value.toFixed(2),
    ...(most ? [`target: at most ${most}`, value <= most ? "met" : "MISSED"] : []),
  ]);
  console.log(alignColumns(rows).join("\n"));
  if (rows.some((row) => row.includes("MISSED"))) process.exitCode = 1;
}
