interface AdmittedVersions {
  /** Run for real against the scripted model. */
  tested: readonly string[];
  /** Admitted because the earlier runner admitted them. */
  inherited: readonly string[];
  /** Inherited too: every stable version in this range. */
  range?: string;
}

/** By harness family, on Linux and macOS alike. */
const versionTable: Readonly<Record<string, AdmittedVersions>> = {
  claude: { tested: ["2.1.243", "2.1.358"], inherited: [], range: "^2.1.243" },
  codex: { tested: ["0.149.0", "0.177.3"], inherited: ["0.149.0-alpha.4.1"] },
  prime: { tested: ["0.8.0"], inherited: ["0.7.0", "0.8.1"] },
  omp: { tested: ["18.1.16", "18.2.3"], inherited: ["18.0.9"] },
  "agents-sdk": { tested: ["0.1.0"], inherited: [] },
  ...(OPENPROSE_TEST_SEAMS && { mock: { tested: ["1.0.0"], inherited: [] } }),
};

export function admittedVersions(family: string): string[] {
  const { tested = [], inherited = [], range } = versionTable[family] ?? {};
  return range ? [range] : [...tested, ...inherited];
}

export async function satisfies(version: string, range: string): Promise<boolean> {
  return (await import("semver/functions/satisfies")).default(version, range);
}

export async function isListed(family: string, version: string): Promise<boolean> {
  const { tested = [], inherited = [], range } = versionTable[family] ?? {};
  if (tested.includes(version) || inherited.includes(version)) return true;
  return range !== undefined && satisfies(version, range);
}
