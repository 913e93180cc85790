export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f6f7f9, #111418); --card: light-dark(#fff, #1a1e24);
  --ink: light-dark(#1b2129, #e6e9ee); --quiet: light-dark(#5a6472, #9aa4b2);
  --line: light-dark(#dde1e7, #2f3640); --panel: min(34rem, 40vw);
}
.pass { --tone: light-dark(#15733f, #5fd08d); }
.mixed { --tone: light-dark(#8f5b00, #f0b849); }
.fail { --tone: light-dark(#bf2a2a, #ff8a84); }
.open { --tone: var(--quiet); }
* { box-sizing: border-box; }
body { margin: 0; padding: 2rem; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; }
h1 { margin: .1rem 0; font-size: 1.75rem; letter-spacing: -.02em; }
h2 { margin: 0 2rem .1rem 0; font-size: 1.15rem; }
h4 { margin: 1rem 0 .3rem; color: var(--quiet); font-size: .72rem; letter-spacing: .06em;
  text-transform: uppercase; }
p { margin: 0; }
pre, code { font: 12.5px/1.5 ui-monospace, Menlo, Consolas, monospace; }
.quiet, small { color: var(--quiet); font-size: .85rem; font-weight: 400; }
.notes { max-width: 46rem; }

.scroll { margin: 1.25rem -.4rem .75rem; overflow-x: auto; }
table { border-spacing: .4rem; }
th { font-weight: 600; text-align: left; overflow-wrap: break-word; }
th small { display: block; font-size: .78rem; }
thead th { padding: 0 .8rem .2rem; vertical-align: top; }
th[scope=row] { max-width: 16rem; padding-right: .8rem; }
td { padding: 0; vertical-align: top; }
.square > summary, .total { display: grid; gap: .35rem; min-width: 11.5rem; padding: .65rem .8rem;
  border: 1px solid var(--line); border-radius: .55rem; }
.square > summary { cursor: pointer; border-color: color-mix(in srgb, var(--tone) 25%, var(--card));
  background: color-mix(in srgb, var(--tone) 7%, var(--card)); }
.square > summary::-webkit-details-marker { display: none; }
.square > summary:hover { border-color: var(--tone); }
.square[open] > summary { border-color: var(--tone); box-shadow: 0 0 0 1.5px var(--tone); }
.total { background: var(--card); }
tfoot :is(th, td) { padding-top: .5rem; }
.rate { color: var(--quiet); font-size: .85rem; }
.rate b { margin-right: .2rem; color: var(--tone); font-size: 1.2rem; }
.bar { display: flex; gap: 2px; height: 4px; }
.bar i { min-width: 3px; border-radius: 2px; background: var(--tone); }
.bar .open { opacity: .3; }
.effort { display: flex; gap: .6rem; min-height: 1.45em; color: var(--quiet); font-size: .78rem;
  white-space: nowrap; }

.square > section { position: fixed; z-index: 1; inset: 0 0 0 auto; width: var(--panel);
  padding: 2rem 1.5rem; overflow: auto; overflow-wrap: anywhere; background: var(--card);
  border-left: 1px solid var(--line); }
.square[open] > summary::after { content: "×"; position: fixed; z-index: 2; top: 1.5rem;
  right: 1.2rem; padding: 0 .6rem; color: var(--quiet); font-size: 1.6rem; }
.attempt { margin-top: .75rem; padding: 0 .9rem; border: 1px solid var(--line); border-radius: .55rem; }
.attempt > summary { padding: .6rem 0; cursor: pointer; }
.badge { margin: 0 .6rem; padding: .1rem .5rem; border-radius: 1rem; color: var(--tone);
  background: color-mix(in srgb, var(--tone) 12%, var(--card)); font-size: .78rem; font-weight: 600; }
.error { padding: .55rem .75rem; border-left: 3px solid var(--tone); font-size: .9rem;
  background: color-mix(in srgb, var(--tone) 7%, var(--card)); white-space: pre-wrap; }
.error .quiet { margin-top: .2rem; font-size: .8rem; }
.error b, .attempt li.fail b { color: var(--tone); }
pre { max-height: 22rem; margin: 0; padding: .55rem .75rem; overflow: auto; border-radius: .35rem;
  background: var(--page); white-space: pre-wrap; }
.attempt ul { display: grid; grid-template-columns: fit-content(45%) 1fr; gap: .3rem .8rem;
  align-items: baseline; margin: 0; padding: 0; }
.attempt li { display: contents; }
.attempt li b { font-size: .82rem; }
.files { margin: 1rem 0 .8rem; font-size: .78rem; }

@media (min-width: 900px) { body:has(.square[open]) { margin-right: var(--panel); } }
@media (max-width: 899px) {
  body { padding: 1rem; }
  body:has(.square[open]) { margin-bottom: 55vh; }
  .square > section { inset: 45vh 0 0; width: auto; padding: 1rem; border-top: 1px solid var(--line); }
  .square[open] > summary::after { top: calc(45vh + .5rem); }
}
`;
