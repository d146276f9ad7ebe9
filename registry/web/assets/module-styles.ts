/** What a module declares. */
export const moduleStyles = `
.body > section > h2 { margin-top: 2.5rem; }
.declarations > li { padding: .85rem 0; border-top: 1px solid var(--line); font-size: .94rem; }
.declarations > :target { background: var(--glow); box-shadow: 0 0 0 .5rem var(--glow); }
.declarations a { color: inherit; text-decoration: none; }
.declarations p { margin: .2rem 0 .3rem; white-space: pre-line; overflow-wrap: anywhere; }
.detail { display: grid; grid-template-columns: 4rem minmax(0, 1fr); align-items: baseline; margin-top: .25rem; }
.detail > span { color: var(--muted); font-size: .82rem; }
.detail > code { justify-self: start; overflow-wrap: anywhere; }
.detail pre { margin: 0; padding: .5rem .75rem; max-height: 22rem; }
`;
