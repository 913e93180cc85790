// Runs in the browser. It sorts and filters report.html, and unpacks and opens its attempts.
// The type checker reads it by itself, with a browser's globals: see `lint` in package.json.

for (const table of document.querySelectorAll("table")) {
  const body = table.tBodies[0];
  if (!table.matches("#ranking, #cases") || !body) continue;
  const headings = [...(table.tHead?.rows[0]?.cells ?? [])];
  for (const [column, heading] of headings.entries()) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.onclick = () => {
      const sign = heading.ariaSort === "descending" ? 1 : -1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      /** @param {HTMLTableRowElement} row One with no figure goes last either way. */
      const read = (row) =>
        sign * Number(row.cells[column].dataset.sort || sign * Number.MAX_VALUE);
      const rows = [...body.rows].sort((a, b) => read(a) - read(b));
      body.replaceChildren();
      for (const row of rows) body.append(row);
    };
  }
}

const filter = /** @type {HTMLFormElement} */ (document.querySelector("#filter"));
const cases = /** @type {HTMLTableSectionElement} */ (document.querySelector("#cases > tbody"));
const [search, trait, count] = /** @type {HTMLInputElement[]} */ ([...filter.elements]);
filter.hidden = false;
filter.onsubmit = () => false;
filter.oninput = () => {
  const rows = [...cases.rows];
  const words = search.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const name = row.cells[0].textContent.toLowerCase();
    row.hidden =
      !words.every((word) => name.includes(word)) || !row.dataset.traits?.includes(trait.value);
  }
  count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
};

/** @param {Element} within Unpacks the attempts in it that can be seen. */
async function unpack(within) {
  for (const body of within.querySelectorAll(".pair[open] .attempt[open] > [data-packed]")) {
    const packed = body.getAttribute("data-packed");
    if (!packed) continue;
    body.removeAttribute("data-packed");
    body.textContent = "";
    const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    body.innerHTML = await new Response(stream).text();
  }
}

// A toggle does not bubble, so it is caught on its way down.
cases.addEventListener("toggle", ({ target }) => unpack(/** @type {Element} */ (target)), true);

async function openAddress() {
  const body = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  const pair = body?.closest(".pair");
  if (!body || !pair) return;
  for (const attempt of pair.querySelectorAll(".attempt"))
    attempt.toggleAttribute("open", attempt === body.parentElement);
  pair.toggleAttribute("open", true);
  pair.closest("tr")?.removeAttribute("hidden");
  pair.scrollIntoView({ block: "center", inline: "nearest" });
  await unpack(pair);
  body.scrollIntoView();
}
window.onhashchange = openAddress;
openAddress();

document.onkeydown = ({ key }) => {
  if (key === "Escape") document.querySelector(".pair[open]")?.removeAttribute("open");
};
