/** Colours, type and the page shell. */
export const baseStyles = `
:root {
  color-scheme: light dark;
  --page: #fff; --sunken: #f6f8fa; --raised: #fff; --line: #e1e6ec; --strong-line: #8793a2;
  --text: #16202c; --muted: #566273; --link: #0a62a9; --brand: #ffd83d; --on-brand: #16202c; --glow: #fff6d1;
  --good: #13693a; --good-wash: #e6f6ec; --warn: #7d5200; --warn-wash: #fff5d9;
  --bad: #b3261e; --bad-wash: #fdecea; --info: #0a5a9c; --info-wash: #e9f3fc; --violet: #6b3fc0; --violet-wash: #f2ecfd;
  --shadow: 0 1px 2px #16202c0d, 0 12px 32px -12px #16202c2e;
  --mono: ui-monospace, "SF Mono", "Cascadia Code", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e131a; --sunken: #151c25; --raised: #121922; --line: #263140; --strong-line: #66768a;
    --text: #e6ebf1; --muted: #9aa8b9; --link: #74bdfa; --glow: #2a2712;
    --good: #6fd99a; --good-wash: #12291d; --warn: #f2c75c; --warn-wash: #2d2410;
    --bad: #ff9a91; --bad-wash: #341a1a; --info: #8ac7fb; --info-wash: #12253a; --violet: #c4a9fb; --violet-wash: #241c3b;
    --shadow: 0 12px 32px -12px #000;
  }
}
*, ::before, ::after { box-sizing: border-box; }
[hidden] { display: none !important; }
html { -webkit-text-size-adjust: 100%; scroll-padding-top: 1rem; }
body {
  margin: 0; min-height: 100vh; display: flex; flex-direction: column; background: var(--page); color: var(--text);
  font: 1rem/1.6 Inter, system-ui, -apple-system, "Segoe UI", Roboto, "Noto Sans", "Liberation Sans", sans-serif;
  overflow-wrap: break-word;
}
h1, h2, h3, h4 { line-height: 1.25; margin: 2rem 0 .75rem; letter-spacing: -.012em; }
h1 { font-size: clamp(1.5rem, 4vw, 2rem); margin-top: 0; overflow-wrap: anywhere; }
h2 { font-size: 1.25rem; }
h3 { font-size: 1.05rem; }
p { margin: 0 0 1rem; }
a { color: var(--link); text-underline-offset: .18em; text-decoration-thickness: 1px; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; border-radius: 4px; }
code, pre, kbd { font-family: var(--mono); font-size: .875em; }
code { background: var(--sunken); padding: .12em .35em; border-radius: 5px; }
pre {
  margin: 0 0 1rem; padding: .9rem 1rem; overflow-x: auto; line-height: 1.55; font-size: .82rem; tab-size: 2;
  background: var(--sunken); border: 1px solid var(--line); border-radius: 10px;
}
pre code { background: none; padding: 0; font-size: inherit; }
hr { border: 0; border-top: 1px solid var(--line); margin: 2rem 0; }
table { border-collapse: collapse; width: 100%; font-size: .92rem; }
th, td { text-align: left; vertical-align: top; padding: .6rem .75rem; border-bottom: 1px solid var(--line); }
thead th { color: var(--muted); font-size: .82rem; font-weight: 600; white-space: nowrap; }
summary { cursor: pointer; }
.wrap { width: 100%; max-width: 76rem; margin: 0 auto; padding-inline: clamp(1rem, 3vw, 2rem); }
main.wrap { flex: 1; padding-block: 2.25rem 4rem; }
main.narrow { max-width: 50rem; }
main:focus-visible, #content:focus-visible { outline: none; }
.muted { color: var(--muted); }
.small { font-size: .875rem; }
.lead { color: var(--muted); font-size: 1.08rem; }
.viewer, .source, .top-list li > *, .suggestions a > :first-child { min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.visually-hidden, .skip:not(:focus) {
  position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); white-space: nowrap;
}
.skip:focus { position: absolute; z-index: 9; margin: .5rem; padding: .5rem 1rem; background: var(--raised); }
.icon { width: 1.1em; height: 1.1em; flex: none; vertical-align: -.18em; }

.site-header { border-bottom: 1px solid var(--line); }
.site-header .wrap { display: flex; align-items: center; gap: .6rem 2rem; min-height: 4rem; padding-block: .6rem; }
.brand { display: flex; align-items: center; gap: .55rem; color: inherit; font-weight: 700; text-decoration: none; white-space: nowrap; }
.site-header .search { flex: 1; max-width: 32rem; }
.site-header nav { margin-left: auto; display: flex; gap: clamp(.8rem, 2vw, 1.5rem); font-size: .92rem; font-weight: 500; }
.site-header nav a { color: var(--muted); white-space: nowrap; text-decoration: none; padding-block: .3rem; }
.site-header nav .viewer { max-width: min(12rem, 22vw); position: relative; color: var(--text); }
.site-header nav a:hover { color: var(--text); }
.site-footer { border-top: 1px solid var(--line); color: var(--muted); font-size: .85rem; }
.site-footer .wrap { display: flex; flex-wrap: wrap; gap: .5rem 1.5rem; padding-block: 1.5rem; }
.site-footer span { margin-right: auto; }
.site-footer a { color: inherit; }

.search { position: relative; }
.search > .icon { position: absolute; left: .8rem; top: 50%; translate: 0 -50%; color: var(--muted); pointer-events: none; }
.search input[type=search] { padding-left: 2.4rem; text-overflow: ellipsis; background: var(--sunken); border-color: var(--line); }
.search.large input[type=search] {
  padding: .85rem 1rem .85rem 2.6rem; font-size: 1.08rem; border-radius: 12px;
  background: var(--raised); border-color: var(--strong-line);
}
.suggestions {
  position: absolute; z-index: 5; inset: calc(100% + .4rem) 0 auto; padding: .35rem; text-align: left;
  background: var(--raised); border: 1px solid var(--line); border-radius: 12px; box-shadow: var(--shadow);
}
.suggestions a { display: flex; align-items: center; gap: .75rem; padding: .5rem .7rem; border-radius: 8px; color: inherit; text-decoration: none; }
.suggestions a > :first-child { flex: 1; }
.search .suggestions a { flex-wrap: wrap; gap: .15rem .4rem; overflow-wrap: anywhere; }
.search .suggestions a > :first-child { flex: 1 1 auto; }
.suggestions[data-note]:not([data-note=""])::before { content: attr(data-note); display: block; padding: .4rem .7rem; color: var(--muted); font-size: .875rem; overflow-wrap: anywhere; }
@media (max-width: 30rem) { .search .suggestions a > :first-child { flex-basis: 100%; } }
.suggestions .part { display: block; overflow: hidden; text-overflow: ellipsis; }
.suggestions a:hover, .suggestions [aria-selected=true] { background: var(--info-wash); }
@media (max-width: 46rem) {
  .site-header .wrap { flex-wrap: wrap; column-gap: .75rem; }
  .site-header .search { order: 3; flex-basis: 100%; max-width: none; }
  .site-header nav { font-size: .85rem; }
  main.wrap { padding-top: 1.5rem; }
}
/* Only the logo fits beside the links. Screen readers still read the name. */
@media (max-width: 32rem) { .brand { font-size: 0; gap: 0; } }
`;
