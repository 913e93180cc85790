/** The code blocks of a Markdown page in this language. */
export function listBlocks(page: string, language: string) {
  const blocks = [...page.matchAll(/^```(\w*)\n(.*?)^```$/gms)];
  return blocks.flatMap(([, named, code]) => (named === language ? code : []));
}
