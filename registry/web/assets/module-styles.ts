/** A module's folders and tabs, and what a folder declares. */
export const moduleStyles = `
.module-page { display: grid; column-gap: 2.5rem; grid-template: "notices notices" auto "side body" auto "aside body" 1fr / 16rem minmax(0, 1fr); align-items: start; }
.module-page > .body { grid-area: body; }
.module-page > .sidebar { grid-area: side; margin-bottom: 1.5rem; font-size: .9rem; }
.module-page > .body h3:not(.prose *) { margin: 1.25rem 0 .5rem; }
.body > .folder-title { margin: .3rem 0 .75rem; overflow-wrap: anywhere; }
.folder-tabs { display: flex; flex-wrap: wrap; gap: .2rem; margin-bottom: 1rem; padding: .25rem; font-size: .9rem; background: var(--sunken); border: 1px solid var(--line); border-radius: 11px; }
.folder-tabs a { padding: .35rem .8rem; color: var(--text); font-weight: 500; text-decoration: none; border: 1px solid transparent; border-radius: 8px; }
.folder-tabs a:hover { border-color: var(--line); }
.folder-tabs a[aria-current] { font-weight: 650; background: var(--raised); border-color: var(--strong-line); }
.folder-tabs span { color: var(--muted); font-size: .82rem; font-weight: 400; }
.usage { margin-bottom: 1.5rem; }
.usage > summary { margin-bottom: .5rem; font-size: .92rem; font-weight: 650; }
.usage:not([open]) { margin-bottom: .75rem; }
.usage pre { max-height: 24rem; }

.folders { font-size: .88rem; }
.folders h3 { margin: .9rem 0 .25rem .55rem; font-size: .88rem; }
.folder-list, .resources { list-style: none; margin: 0; padding: 0; }
.folders .folder-list a { display: flex; justify-content: space-between; align-items: baseline; gap: .5rem; padding: .25rem .55rem; text-decoration: none; overflow-wrap: anywhere; }
.body > .folders { max-width: 36rem; }
.needs { flex: none; color: var(--muted); font-size: .74rem; font-weight: 400; }
.needs.some { color: var(--warn); font-weight: 600; }

.filter { display: flex; flex-wrap: wrap; align-items: center; gap: .3rem .6rem; margin-bottom: .6rem; }
.filter input[type=search] { flex: 1 1 8rem; width: auto; min-width: 0; max-width: 24rem; margin: 0; padding-block: .35rem; }
.filter .hint:empty { margin-left: -.6rem; }
.filter .button { padding: .35rem .8rem; }

.declarations > li { padding: .5rem 0; border-top: 1px solid var(--line); font-size: .9rem; line-height: 1.45; }
.declarations > :target { background: var(--glow); box-shadow: 0 0 0 .5rem var(--glow); }
.declarations .title { align-items: baseline; gap: .1rem .7rem; }
.declarations .title > a { color: inherit; text-decoration: none; }
.description, .deprecation, .validation { margin-top: .2rem; overflow-wrap: anywhere; }
.description :is(p, ul, ol, pre, table), .validation p { margin: 0; }
.declarations .description :is(p, ul, ol, pre, table, details):not(:first-child) { margin-top: .4rem; }
.description :is(ul, ol) { padding-left: 1.3rem; }
.description table { display: block; overflow-x: auto; overflow-wrap: normal; }
.description summary { color: var(--link); }
.description.plain { white-space: pre-wrap; }
.deprecation { color: var(--bad); }
.validation { padding-left: .6rem; border-left: 2px solid var(--strong-line); }
.detail { min-width: 0; color: var(--muted); font-size: .8rem; overflow-wrap: anywhere; }
.detail code { color: var(--text); font-size: .78rem; }
.detail > summary { padding-block: .2rem; }
.detail[open] > summary code { display: none; }
.detail pre { margin: .1rem 0 .3rem; padding: .5rem .75rem; }
.resources li { padding: .3rem 0; border-top: 1px solid var(--line); font: .85rem/1.5 var(--mono); overflow-wrap: anywhere; }
.resources a:not(:hover) { text-decoration: none; }
.file .title { justify-content: space-between; align-items: baseline; font-size: .85rem; }
.file h3 { font: 600 .95rem var(--mono); overflow-wrap: anywhere; }

@media (width > 56rem) {
  .module-page .recent time { display: none; }
  .sidebar .folder-list { position: relative; max-height: 21rem; overflow-y: auto; scrollbar-width: thin; }
  .sidebar h3 + .folder-list { border-block: 1px solid var(--line); }
}
@media (max-width: 56rem) {
  .module-page { grid-template: "notices" "side" "body" "aside" / minmax(0, 1fr); }
  .module-page > .sidebar { margin-bottom: .75rem; }
  .folder-tabs { column-gap: 0; font-size: .85rem; }
  .folder-tabs a { flex: auto; padding-inline: .3rem; text-align: center; }
  .folders .folder-list a { padding-block: .45rem; }
}
`;
