/** The colours and type of every page, and the look of the parts in html.ts. */
export const BASE_STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f6f7f9, #111418); --card: light-dark(#fff, #1a1e24);
  --ink: light-dark(#1b2129, #e6e9ee); --quiet: light-dark(#5a6472, #9aa4b2);
  --line: light-dark(#dde1e7, #2f3640); --accent: light-dark(#2459c4, #86aefc);
}
.pass, ins { --tone: light-dark(#15733f, #5fd08d); }
.mixed { --tone: light-dark(#8f5b00, #f0b849); }
.fail, del { --tone: light-dark(#bf2a2a, #ff8a84); }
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

.badge { margin: 0 .6rem; padding: .1rem .5rem; border-radius: 1rem; color: var(--tone);
  background: color-mix(in srgb, var(--tone) 12%, var(--card)); font-size: .78rem; font-weight: 600; }
.error { padding: .55rem .75rem; border-left: 3px solid var(--tone); font-size: .9rem;
  background: color-mix(in srgb, var(--tone) 7%, var(--card)); white-space: pre-wrap; }
.error .quiet { margin-top: .2rem; font-size: .8rem; }
.error b, .items li.fail b { color: var(--tone); }
pre { max-height: 22rem; margin: 0; padding: .55rem .75rem; overflow: auto; border-radius: .35rem;
  background: var(--page); white-space: pre-wrap; }
.items { display: grid; grid-template-columns: fit-content(45%) 1fr; gap: .3rem .8rem;
  align-items: baseline; margin: 0; padding: 0; }
.items li { display: contents; }
.items li b { font-size: .82rem; }
`;

const TIMELINE_STYLE = `
.steps { --tone: initial; margin: .3rem 0 0; padding: 0; list-style: none; }
.steps > li:not(.gap) { border-top: 1px solid var(--line); }
.row { display: grid; grid-template: "at label words end open" / 3.6rem 7.5rem 1fr auto .6rem;
  gap: 0 .6rem; align-items: baseline; padding: .4rem 0; }
.row b { grid-area: label; color: var(--tone, var(--ink)); font-size: .82rem; }
.message b { color: var(--quiet); }
.subagent > details > .row b { color: var(--tone, var(--accent)); }
.subagent > details > .row .words { font-weight: 600; }
.branch { margin: 0 0 .6rem .3rem; padding-left: .9rem; border-left: 2px solid var(--tone, var(--accent)); }
.call > .branch { border-color: var(--line); }
.branch > p { max-height: 6rem; margin: .3rem 0 0 4.2rem; overflow: auto; font-size: .78rem; }
.at { grid-area: at; white-space: nowrap; }
.words { grid-area: words; white-space: pre-wrap; }
span.words { font-size: .9rem; }
.end { grid-area: end; white-space: nowrap; }
.end .badge { margin: 0 .4rem 0 0; }
summary:is(.row, .file) { cursor: pointer; }
summary:is(.row, .file):hover { background: var(--page); }
summary:is(.row, .file)::-webkit-details-marker { display: none; }
summary:is(.row, .file)::after { content: "›"; grid-area: open; color: var(--quiet); text-align: center; }
[open] > summary:is(.row, .file)::after { rotate: 90deg; }
:is(.message, .notice) > [open] .words { display: none; }
.steps details > :is(pre, dl) { margin: 0 0 .6rem 4.2rem; }
.steps dl { display: grid; grid-template-columns: 7.5rem minmax(0, 1fr); gap: .25rem .6rem; }
.steps dt { padding-top: .3rem; color: var(--quiet); font-size: .78rem; }
.steps dd { margin: 0; }
.steps dd pre { padding: .3rem .6rem; }
.branch > dl { grid-template-columns: 3.6rem minmax(0, 1fr); margin: .2rem 0 0; }
.branch > dl pre { max-height: 12rem; font: inherit; font-size: .88rem; }
.gap { margin: 1rem 0; padding: .6rem; border: 1px dashed var(--quiet); border-radius: .35rem;
  color: var(--quiet); text-align: center; }
@container (max-width: 600px) {
  .row { grid-template: "at label end open" "words words words words" / auto 1fr auto .6rem; }
  .steps details > :is(pre, dl), .branch > p { margin-left: 0; }
  .steps dl { display: block; }
  .branch { margin-left: 0; padding-left: .6rem; }
}
`;

const DIFF_STYLE = `
.file { display: grid; grid-template: "label name count open" / 4.6rem 1fr auto .6rem; gap: 0 .8rem;
  align-items: baseline; padding: .4rem 0; border-top: 1px solid var(--line); }
.file b { font-size: .82rem; }
.file span { font-size: .82rem; white-space: nowrap; }
.file small { grid-area: 2 / name / auto / -1; }
ins, del { text-decoration: none; }
.file :is(ins, del) { color: var(--tone); }
.diff pre { max-height: 70vh; margin-bottom: .6rem; padding: .3rem 0; tab-size: 4; }
.diff pre > * { display: block; padding: 0 .6rem 0 calc(.6rem + 1ch); text-indent: -1ch; }
.diff pre :is(ins, del) { background: color-mix(in srgb, var(--tone) 14%, transparent); }
.diff pre i { color: var(--quiet); font-style: normal; }
`;

/** The look of `renderRunView`, in which a long output opens at its end. */
export const VIEW_STYLE = `
.figures { display: flex; flex-wrap: wrap; gap: .6rem 2.4rem; margin-bottom: 0; padding: .8rem 0 0;
  border-top: 1px solid var(--line); list-style: none; }
.figures b { display: block; font-size: 1.2rem; }
.output { display: flex; flex-direction: column-reverse; }
${TIMELINE_STYLE}${DIFF_STYLE}`;

/** For the page of one run. */
export const STYLE = `
body { max-width: 62rem; margin: 0 auto; overflow-wrap: anywhere; }
header, section { margin-bottom: 1rem; padding: 1.1rem 1.4rem; border: 1px solid var(--line);
  border-radius: .55rem; background: var(--card); }
header { border-top: 4px solid var(--tone); }
header p code { font-size: .95rem; }
h1 { color: var(--tone); }
h2 { margin: 0; }
h3 { margin: 0; color: var(--quiet); font-size: .85rem; }
section > * + *, header > :is(.error, ul), header > ul + p { margin-top: .7rem; }
section > .items + .items { margin-top: .3rem; }
section > ol + h3 { margin-top: 1.2rem; }
header .error p { max-height: 22rem; overflow: auto; }
footer { padding: .3rem 1.4rem; color: var(--quiet); }
section > :is(pre, .items) { margin-top: .7rem; }
:is(#checks, #changes, footer) .items { grid-template-columns: 4.6rem 1fr; }
#checks li:not(.fail) b { color: var(--quiet); }
#timeline { container-type: inline-size; }
#answer pre { max-height: 36rem; font-size: 13.5px; }
nav { display: none; }
nav a { padding: .5rem .3rem; color: var(--accent); }
${VIEW_STYLE}
@media (max-width: 640px) {
  main { display: flex; flex-direction: column; }
  #timeline { order: -1; }
  nav { display: flex; flex-wrap: wrap; gap: 0 .6rem; margin: -.6rem .6rem .4rem; font-size: .9rem; }
  header .error p { max-height: 9rem; }
  body { padding: .6rem; }
  header, section, footer { padding: .9rem; }
  .figures { display: grid; grid-template-columns: repeat(3, auto); column-gap: 1rem; }
  :is(#warnings, #denials) .items { grid-template-columns: 1fr; }
}
`;
