// The look of report.html, on top of that of every page.
import { VIEW_STYLE } from "../../report/style.ts";

const RANKING = `
.card table { width: 100%; border-collapse: collapse; }
.card :is(th, td) { padding: .4rem .55rem; }
.card tbody tr { border-top: 1px solid var(--line); }
#provenance, #tags { font-size: .85rem; }
#ranking :is(td, thead th) { white-space: nowrap; }
#provenance td:nth-child(-n+3), #tags :is(th:nth-child(n+3), td:first-child) { min-width: 6rem; overflow-wrap: anywhere; }
#tags td:first-child { font-weight: 600; }
#ranking :is(td, thead th:not(:first-child)) { text-align: right; }
#ranking tbody th { position: relative; min-width: 10rem; line-height: 1.2; overflow-wrap: anywhere; }
#ranking tbody th:has(.rank) { padding-left: 2.3rem; }
#ranking tbody small { display: block; font-size: .75rem; }
.rank { position: absolute; top: 50%; left: .55rem; translate: 0 -50%; color: var(--quiet); }
.lead { font-size: 1.1rem; font-weight: 700; }
.range { min-width: 9rem; width: 14%; }
.versus { font-size: .85rem; }
.versus .badge { margin: 0; }
.track { position: relative; display: block; height: 8px; margin: .3rem 0 .15rem; border-radius: 4px; background: var(--line); }
.track * { position: absolute; top: 0; bottom: 0; border-radius: 4px; background: var(--accent); }
.track i { opacity: .45; }
.track b { inset-block: -3px; width: 4px; translate: -50%; }
.verdict { margin-top: .8rem; }
.caveats { margin: .3rem 0 0; padding-left: 1.1rem; }
`;

const CHART = `
#chart { display: grid; grid-template: "plot legend" "caption legend" / 1fr fit-content(24rem); gap: 0 2.5rem; margin: 0; padding: 1.5rem 1.5rem 1rem; }
#chart + p { margin-top: .4rem; }
.plot { grid-area: plot; position: relative; height: 20rem; margin: 0 .8rem 1.8rem 2.4rem; }
.plot > *, .plot small { position: absolute; font-size: .75rem; white-space: nowrap; }
.y { inset-inline: 0; border-top: 1px solid var(--line); }
.y small { right: calc(100% + .7rem); translate: 0 -50%; }
.x { inset-block: 0; border-left: 1px solid var(--line); }
.x small { top: calc(100% + .5rem); translate: -50%; }
.plot i, .dot { --own: oklch(.52 .15 var(--hue)); }
.plot i { width: 11px; translate: -50%; border-block: 2px solid var(--own); background: linear-gradient(var(--own) 0 0) center / 2px 100% no-repeat; }
.dot { display: grid; place-content: center; flex: none; width: 1.15rem; height: 1.15rem; border-radius: 50%; background: var(--own); color: #fff; font-size: .75rem; }
.plot .dot { z-index: 1; translate: -50% 50%; }
figcaption { grid-area: caption; text-align: center; }
#chart ol { grid-area: legend; align-self: center; margin: 0; padding: 0; }
#chart li { display: flex; gap: .5rem; align-items: center; margin: .35rem 0; overflow-wrap: anywhere; }
#chart li small { margin-left: auto; padding-left: .5rem; white-space: nowrap; }
`;

const CASES = `
#filter:not([hidden]) { display: flex; flex-wrap: wrap; gap: .5rem; align-items: center; margin-top: .6rem; }
input, select { padding: .35rem .6rem; border: 1px solid var(--line); border-radius: .4rem; background: var(--card); color: inherit; font: inherit; }
.scroll { max-height: 88vh; margin-top: .6rem; overflow: auto; }
/* The grid is last only while it is being read, and to lay it out again and again would slow that down. */
.scroll:last-child { display: none; }
#cases { border-spacing: 0; }
#cases :is(th, td) { padding: .15rem; }
#cases th { position: sticky; z-index: 1; left: 0; background: var(--page); font-size: .85rem; }
#cases thead th { top: 0; padding: .3rem .75rem; color: var(--ink); vertical-align: bottom; overflow-wrap: anywhere; max-width: 12rem; }
#cases thead th:first-child { z-index: 2; }
#cases th:first-child { padding: .15rem .8rem .15rem 0; }
#cases tbody th div { width: max-content; max-width: 19rem; overflow-wrap: anywhere; }
#cases tbody th small { display: block; font-size: .72rem; }
#cases thead th:not(:first-child) { left: auto; }
.pair > summary { display: grid; gap: .25rem; min-width: 6.6rem; padding: .35rem .6rem .45rem; cursor: pointer;
  border: 1px solid color-mix(in srgb, var(--tone) 25%, var(--card)); border-radius: .45rem; background: color-mix(in srgb, var(--tone) 8%, var(--card)); }
.pair > summary::-webkit-details-marker { display: none; }
.pair > summary:hover { border-color: var(--tone); }
.pair[open] > summary { border-color: var(--tone); box-shadow: 0 0 0 1.5px var(--tone); }
.pair > summary small { white-space: nowrap; }
.pair > summary small, .rate { color: var(--quiet); font-size: .78rem; }
.rate b { margin-right: .2rem; color: var(--tone); font-size: 1rem; }
.bar { display: flex; gap: 2px; height: 3px; }
.bar i { min-width: 3px; border-radius: 2px; background: var(--tone); }
.bar .open { opacity: .3; }

.pair > section { position: fixed; z-index: 3; inset: 0 0 0 auto; width: var(--panel); padding: 1.5rem; overflow: auto;
  overflow-wrap: anywhere; background: var(--card); border-left: 1px solid var(--line); container-type: inline-size; }
.pair[open] > summary::after { content: "×"; position: fixed; z-index: 4; top: 1rem; right: 1.2rem; padding: 0 .6rem; color: var(--quiet); font-size: 1.6rem; }
.attempt { margin-top: .75rem; padding: 0 .9rem; border: 1px solid var(--line); border-radius: .55rem; }
.attempt > summary { padding: .6rem 0; cursor: pointer; }
.attempt h3 { margin: .3rem 0 0; color: var(--quiet); font-size: .78rem; }
.attempt > div { padding-bottom: .8rem; scroll-margin-top: 15rem; }
.attempt .figures { gap: .3rem 1.6rem; margin-top: .5rem; padding-top: .5rem; }
.attempt .figures b { font-size: 1rem; }
.files { margin-bottom: .6rem; font-size: .78rem; }
.files a { color: var(--accent); }
`;

export const STYLE = `
:root { --panel: min(56rem, 56vw); }
body { padding: 1.5rem 2rem; }
h1 { margin-bottom: .8rem; }
main > h2 { margin: 1.6rem 0 .4rem; }
footer { max-width: 60rem; margin-top: 1.2rem; }
main > :is(p, ul), header { overflow-wrap: anywhere; }
.card { border: 1px solid var(--line); border-radius: .55rem; background: var(--card); }
.wide { overflow-x: auto; }
.listed { max-height: 20rem; margin: 0; padding: .6rem 1.8rem; overflow: auto; }
th { font-weight: 600; text-align: left; }
thead th { color: var(--quiet); font-size: .78rem; }
th button { all: unset; cursor: pointer; }
th button:is(:hover, :focus-visible) { text-decoration: underline; }
[aria-sort=descending] button::after { content: " ↓"; }
[aria-sort=ascending] button::after { content: " ↑"; }
${RANKING}${CHART}${CASES}${VIEW_STYLE}
@media (min-width: 900px) { body:has(.pair[open]) .scroll { margin-right: calc(var(--panel) - 1rem); } }
@media (max-width: 899px) {
  body { padding: 1rem .75rem; }
  h1 { font-size: 1.25rem; }
  #ranking, #ranking tbody { display: block; }
  #ranking thead { display: none; }
  #ranking tbody tr { display: grid; grid-template-columns: repeat(6, auto); gap: .15rem .4rem; padding: .6rem .7rem; }
  #ranking tbody tr:first-child { border: 0; }
  #ranking tbody td { padding: 0; font-size: .82rem; }
  #ranking .versus:not(:has(small)) { display: none; }
  #ranking tbody th { grid-column: span 4; padding: 0; }
  #ranking tbody th:has(.rank) { padding-left: 1.3rem; }
  #ranking td::before { content: attr(data-label); display: block; color: var(--quiet); font-size: .68rem; }
  #ranking td.lead { grid-column: span 2; font-size: 1.25rem; text-align: right; }
  #ranking :is(.range, .versus) { grid-column: 1 / -1; width: auto; }
  #ranking :is(.lead, .range)::before { content: none; }
  #ranking .range small::before { content: "95% interval "; }
  #ranking .versus::before { display: inline; margin-right: .4rem; }
  .rank { left: 0; }
  #chart { grid-template: "plot" "caption" "legend" / 1fr; padding: 1.2rem .8rem .8rem; }
  #cases tbody th div { max-width: 7rem; font-size: .75rem; }
  .pair > section { inset: 12vh 0 0; width: auto; padding: 1rem; border-top: 1px solid var(--line); }
  .pair[open] > summary::after { top: calc(12vh + .5rem); }
}
`;
