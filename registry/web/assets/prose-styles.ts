/** Rendered Markdown and highlighted code. A document's headings are one level down: its title is an h2. */
export const proseStyles = `
.prose { contain: paint; container-type: inline-size; padding: 4px; margin: -4px; }
.prose > :first-child { margin-top: 0; }
.prose h2 { font-size: clamp(1.25rem, 6cqw, 1.55rem); overflow-wrap: anywhere; }
.prose h3 { font-size: 1.22rem; padding-bottom: .35rem; border-bottom: 1px solid var(--line); }
.prose h4 { font-size: 1.05rem; }
.prose :is(h5, h6) { font-size: .95rem; margin: 1.5rem 0 .5rem; }
.prose :is(ul, ol) { margin: 0 0 1rem; padding-left: 1.4rem; }
.prose li { margin-block: .3rem; }
.prose .task { list-style: none; text-indent: -1.1rem; }
.prose .task * { text-indent: 0; }
.prose .line-end { display: block; }
/* An author's anchor is empty, so what it stands in or before is highlighted. */
.prose :target, .prose :is(p, li, tr, h2, h3, h4, h5, h6):has(> :target, > td > :target),
.prose p:has(> :target:only-child) + :is(h3, h4, h5, h6) { background: var(--glow); }
.prose .self { color: inherit; text-decoration: none; }
.prose .self:hover { color: var(--link); text-decoration: underline; }
.prose .self:empty::after { content: "#"; padding-inline: .4rem; color: var(--muted); font-weight: 400; }
@media (hover: hover) { .prose :not(:hover) > .self:empty { opacity: 0; } }
.prose li > blockquote[class] { margin-top: .5rem; }
.prose li > :is(p, ul, ol) { margin-bottom: .4rem; }
.prose table { display: block; overflow-x: auto; margin-bottom: 1rem; }
.prose :is(th, td) { padding-inline: .5rem; white-space: normal; }
/* A column of names is as wide as they are, up to a limit. The others share the rest, and break words if they must. */
.prose td { min-width: 7.5rem; overflow-wrap: anywhere; }
.prose td:first-child { min-width: 0; max-width: 13rem; overflow-wrap: break-word; }
.prose td:last-child { min-width: 5rem; }
.prose td pre { margin: 0; padding: .3rem .5rem; font-size: .76rem; text-align: left; white-space: pre-wrap; border-radius: 6px; }
.prose .align-center { text-align: center; }
.prose .align-right { text-align: right; }
@container (min-width: 32rem) {
  .prose td { min-width: min(7.5rem, 17cqw); }
  .prose td:first-child { max-width: 45cqw; }
  .prose tr:has(> :nth-child(4)) > td:first-child { max-width: 28cqw; }
  .prose tr:has(> :nth-child(6)) > * { min-width: 8cqw; white-space: normal; overflow-wrap: anywhere; }
}
/* A table whose cells have labels is shown as a list of its rows. */
.prose thead:has(+ tbody > tr > [data-label]) { display: none; }
.prose tbody:has(> tr > [data-label]) { display: block; }
.prose tr:has(> [data-label]) { display: flex; flex-wrap: wrap; gap: .3rem 1.25rem; padding-block: .7rem; border-bottom: 1px solid var(--line); }
.prose tbody tr > td[data-label]:nth-child(n) { min-width: 0; max-width: 100%; padding: 0; border: 0; }
.prose [data-label]:is(:first-child, [data-label=description i], :has(pre)) { flex-basis: 100%; }
.prose [data-label]:first-child { font-weight: 600; }
.prose [data-label]:not(:first-child, :empty, [data-label=description i])::before { content: attr(data-label) " "; color: var(--muted); font-size: .82rem; }
.prose details { margin-bottom: 1rem; }
.prose blockquote { margin: 0 0 1rem; padding: .1rem 1rem; color: var(--muted); border-left: 3px solid var(--line); }
.prose blockquote > :last-child { margin-bottom: 0; }
.prose blockquote[class] { padding: .7rem 1rem; color: inherit; font-size: .94rem; border-radius: 0 10px 10px 0; }
.prose .callout-info { background: var(--info-wash); border-color: var(--info); }
.prose .callout-warning { background: var(--warn-wash); border-color: var(--warn); }
.prose .callout-failed { background: var(--bad-wash); border-color: var(--bad); }
.picture {
  display: inline-block; padding: .1rem .5rem; margin: 0 .2rem .2rem 0; font-size: .8rem; font-weight: 400; line-height: 1.6;
  letter-spacing: 0; vertical-align: middle; text-decoration: none; background: var(--sunken); border: 1px solid var(--line); border-radius: 6px;
}
a:hover > .picture, a.picture:hover { border-color: var(--link); }
.picture.figure { background: none; border-style: dashed; border-color: var(--strong-line); }
.picture.figure::before { content: "Image: "; color: var(--muted); }
.hl-comment { color: var(--muted); font-style: italic; }
.hl-string { color: var(--good); }
.hl-number, .hl-call { color: var(--warn); }
.hl-keyword { color: var(--violet); }
.hl-attribute { color: var(--info); }
`;
