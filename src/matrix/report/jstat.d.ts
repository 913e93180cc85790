// jStat has no types. These are the parts that we use.
declare module "jstat" {
  const jStat: {
    beta: { inv(probability: number, alpha: number, beta: number): number };
    studentt: { inv(probability: number, degreesOfFreedom: number): number };
    combinationln(n: number, k: number): number;
    mean(values: readonly number[]): number;
    median(values: readonly number[]): number;
    variance(values: readonly number[], isOfSample?: boolean): number;
  };
  export default jStat;
}
