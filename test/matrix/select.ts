export function select(html: string, selector: string) {
  const found: string[] = [];
  const handlers = {
    element: () => void found.push(""),
    text: ({ text }) => void found.push(found.pop() + text),
  };
  new HTMLRewriter().on(selector, handlers).transform(html);
  return found;
}
