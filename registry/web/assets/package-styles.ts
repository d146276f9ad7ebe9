/** A package's heading, tabs, overview and docs. */
export const packageStyles = `
.package-head { display: grid; gap: .5rem; margin-bottom: 1rem; grid-template-columns: minmax(0, 1fr); }
.package-head :is(h1, .lead) { margin: 0; overflow-wrap: anywhere; }
.package-head .title { column-gap: 1rem; position: relative; }
.package-head h1 a { color: var(--muted); font-weight: 500; text-decoration: none; }
.package-head h1 a:hover { color: var(--link); }
.source a { outline-offset: -2px; }
.usage pre { white-space: pre-wrap; word-break: break-all; }
.slash { color: var(--muted); font-weight: 400; margin-inline: .08em; }
.menu { position: relative; max-width: 100%; }
.menu > summary {
  display: flex; align-items: center; gap: .5rem; padding: .2rem .75rem; font-weight: 600; font-size: .94rem; overflow-wrap: anywhere;
  border: 1px solid var(--line); border-radius: 9px;
}
.menu > summary:hover { border-color: var(--strong-line); }
.menu > summary::after { content: ""; flex: none; width: .4em; height: .4em; border: solid var(--muted); border-width: 0 2px 2px 0; rotate: 45deg; translate: 0 -.12em; }
.menu .suggestions { right: auto; width: 14rem; font-size: .92rem; }
.menu .suggestions a { padding-block: .3rem; }
.menu input { margin-bottom: .3rem; }
.menu ul { position: relative; list-style: none; margin: 0; padding: 0; max-height: min(22rem, 50vh); overflow-y: auto; }
.menu li a { outline-offset: -2px; }
.menu [aria-current] { font-weight: 700; }
.tabs { display: flex; flex-wrap: wrap; column-gap: clamp(.7rem, 3vw, 1.75rem); margin-bottom: 1.75rem; border-bottom: 1px solid var(--line); }
.tabs a { padding: .6rem 0; margin-bottom: -1px; color: var(--muted); font-weight: 500; text-decoration: none; white-space: nowrap; border-bottom: 3px solid transparent; }
.tabs a:hover { color: var(--text); }
.tabs [aria-current] { color: var(--text); border-color: #f0b400; }

.overview { display: grid; column-gap: 3rem; grid-template: "notices notices" auto "body usage" auto "body aside" 1fr / minmax(0, 1fr) 25rem; }
.overview > .usage { grid-area: usage; }
.notices { grid-area: notices; }
.overview > .body { grid-area: body; }
.about { grid-area: aside; display: flex; flex-direction: column; gap: 1.5rem; margin-bottom: 1.5rem; }
.about h2, .outline h2 { margin: 0 0 .6rem; font-size: .92rem; }
.facts { margin: 0; font-size: .9rem; }
.facts:empty { display: none; }
.facts > div { display: grid; grid-template-columns: 6.5rem minmax(0, 1fr); padding: .5rem 0; border-top: 1px solid var(--line); }
.facts dt { color: var(--muted); }
.facts dd { margin: 0; overflow-wrap: anywhere; }
:is(.facts, .rows) .facts { font-size: .86rem; }
:is(.facts, .rows) .facts > div { grid-template-columns: 4.6rem minmax(0, 1fr); padding: 0; border: 0; }
.recent li { display: flex; align-items: center; gap: .75rem; padding: .45rem 0; border-top: 1px solid var(--line); font-size: .9rem; }
.recent a { margin-right: auto; font-weight: 600; overflow-wrap: anywhere; }
.recent time { color: var(--muted); font-size: .82rem; }
.contents { display: flex; flex-wrap: wrap; gap: .5rem; margin: .25rem 0 1.75rem; }
.contents a { padding: .3rem .8rem; color: inherit; font-size: .88rem; text-decoration: none; border: 1px solid var(--line); border-radius: 9px; overflow-wrap: anywhere; }
.contents a:hover { border-color: var(--link); color: var(--link); }
.body > h2 { margin-top: 1rem; }

.docs { display: grid; gap: 1.25rem 2.5rem; grid-template: "side body outline" / 16rem minmax(0, 1fr) 11rem; align-items: start; }
.docs > .body { grid-area: body; }
.outline { grid-area: outline; }
.docs-side, .outline { position: sticky; top: 1rem; max-height: calc(100vh - 2rem); font-size: .88rem; }
.docs-side { grid-area: side; display: flex; flex-direction: column; gap: .4rem; }
.docs-search { display: grid; gap: .4rem; max-width: 28rem; margin-bottom: .75rem; }
:is(.docs-side, .docs-search) > .hint { font-size: .78rem; }
.sidebar, .outline { overflow-y: auto; }
.sidebar { position: relative; }
.sidebar ul { list-style: none; margin: 0; padding: 0; }
.sidebar nav summary { padding: .4rem .2rem; font-weight: 600; }
.sidebar nav summary span { font-weight: 400; font-size: .8rem; }
.sidebar nav details > :not(summary) { margin-left: .45rem; padding-left: .4rem; border-left: 1px solid var(--line); }
.sidebar nav details details > summary { padding-block: .25rem; font-weight: 400; }
.sidebar li a, .outline a { display: block; padding: .22rem .55rem; color: var(--muted); text-decoration: none; border-radius: 7px; overflow-wrap: anywhere; outline-offset: -2px; }
.sidebar li a:hover, .outline a:hover { color: var(--text); background: var(--sunken); }
.sidebar li [aria-current] { color: var(--info); background: var(--info-wash); font-weight: 600; }
.outline > summary { display: none; }
.outline h2 { padding: .3rem .55rem 0; }
.origin { margin-top: 2.5rem; padding-top: 1rem; border-top: 1px solid var(--line); color: var(--muted); font-size: .85rem; overflow-wrap: anywhere; }
@media (width > 56rem) {
  .sidebar::details-content { content-visibility: visible; }
  @supports not selector(::details-content) { .sidebar:not([open]) > summary { display: list-item; } }
}
@media (max-width: 72rem) {
  .docs { grid-template: "side outline" auto "side body" 1fr / 15rem minmax(0, 1fr); row-gap: .5rem; }
  .outline { position: static; max-height: 70vh; padding: 0 1rem; border: 1px solid var(--line); border-radius: 10px; }
  .outline > summary { display: list-item; padding: .55rem 0; font-weight: 600; }
  .outline h2 { display: none; }
  .overview { column-gap: 2rem; grid-template-columns: minmax(0, 1fr) 21rem; }
}
@media (max-width: 26rem) {
  .tabs { font-size: .9rem; }
  .tabs .badge { display: none; }
}
@media (max-width: 56rem) {
  .overview { grid-template: "notices" "usage" "body" "aside" / minmax(0, 1fr); }
  .about { margin-top: 2rem; }
  .docs { grid-template: "side" "outline" "body" / minmax(0, 1fr); }
  .docs > .body { margin-top: .75rem; }
  .docs-side { position: static; max-height: 70vh; }
  .menu { position: static; }
}
`;
