/** The comparison of two versions. */
export const compareStyles = `
.compare-form { display: flex; flex-wrap: wrap; align-items: end; gap: .75rem; margin-bottom: 1.25rem; }
.compare-form .field { flex: 1 1 6rem; max-width: 14rem; margin: 0; }
.compare-form .button { min-height: 2.725rem; }
.verdict p { margin: .2rem 0 0; }
.changes-in { overflow-wrap: anywhere; }
.changes { list-style: none; margin: 0 0 1.5rem; padding: 0; }
.changes > li { padding: .55rem 0; border-top: 1px solid var(--line); font-size: .94rem; overflow-wrap: anywhere; }
.changes a:not(:hover) { text-decoration: none; }
.changes .badge { margin-right: .35rem; }
.changes p { margin: .15rem 0 0; color: var(--muted); font-size: .88rem; }
.changes summary { margin-top: .2rem; font-size: .88rem; cursor: pointer; }
.changes dl { display: grid; gap: .5rem; grid-template-columns: repeat(auto-fit, minmax(min(100%, 20rem), 1fr)); margin: .4rem 0 0; }
.changes dt { color: var(--muted); font-size: .82rem; }
.changes dd { margin: 0; }
.changes pre { margin: 0; padding: .5rem .75rem; white-space: pre-wrap; }
`;
