/** The admin pages. */
export const adminStyles = `
.admin .tabs { flex-wrap: wrap; row-gap: 0; }
.admin > .actions, .admin .action > .facts { margin-bottom: 1.5rem; }
.admin .rows .actions { gap: .4rem; }
.admin .rows .facts > div { grid-template-columns: 6.5rem minmax(0, 1fr); }
.admin .snippet { margin-bottom: 1.5rem; }
.action { max-width: 46rem; }
.action form { margin-top: 1.5rem; }
.filters { display: flex; flex-wrap: wrap; align-items: end; gap: .75rem; margin-bottom: 1.25rem; }
.filters .field { flex: 1 1 8rem; max-width: 20rem; margin: 0; }
.filters .button { padding-block: .55rem; }
@media (max-width: 56rem) { .admin .rows td:empty { display: none; } }
@media (min-width: 56.01rem) {
  .admin .rows td { min-width: 7.5rem; }
  .admin .rows td:nth-child(4) { min-width: 11rem; }
  .admin .rows .actions { flex-wrap: nowrap; }
}
`;
