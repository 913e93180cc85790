export const STYLE = `
:root { --panel: min(34rem, 40vw); }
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
.files { margin: 1rem 0 .8rem; font-size: .78rem; }

@media (min-width: 900px) { body:has(.square[open]) { margin-right: var(--panel); } }
@media (max-width: 899px) {
  body { padding: 1rem; }
  body:has(.square[open]) { margin-bottom: 55vh; }
  .square > section { inset: 45vh 0 0; width: auto; padding: 1rem; border-top: 1px solid var(--line); }
  .square[open] > summary::after { top: calc(45vh + .5rem); }
}
`;
