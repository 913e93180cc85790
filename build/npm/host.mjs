/** The npm package that holds Bun for this machine. */
export function hostRuntimePackage() {
  const { platform, arch } = process;
  const musl = platform === "linux" && !process.report.getReport().header.glibcVersionRuntime;
  return `@oven/bun-${platform}-${arch === "arm64" ? "aarch64" : arch}${musl ? "-musl" : ""}`;
}

/** Bun's machine code is experimental, so only the platform on which every test runs it gets it. */
export function takesMachineCode() {
  return hostRuntimePackage() === "@oven/bun-linux-x64";
}
