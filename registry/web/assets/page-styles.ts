/** The home, search, namespace and health pages, and the parts that all pages share. */
export const pageStyles = `
time { white-space: nowrap; }
.title { display: flex; flex-wrap: wrap; align-items: center; gap: .3rem .6rem; }
.meta { display: flex; flex-wrap: wrap; align-items: center; gap: .3rem 1.1rem; margin: 0; color: var(--muted); font-size: .875rem; overflow-wrap: anywhere; }
.meta a:not(:hover), .rows td > a:not(:hover), .recent a:not(:hover) { text-decoration: none; }
.name { color: inherit; font-weight: 650; text-decoration: none; overflow-wrap: anywhere; }
a.name:hover, a.name:hover .owner { color: var(--link); }
.owner { color: var(--muted); font-weight: 400; }
.version, .fingerprint { font-family: var(--mono); font-size: .88rem; overflow-wrap: anywhere; }
.version { font-weight: 600; }
.badge.latest { background: var(--brand); color: var(--on-brand); }
.empty { margin: 1.5rem 0; padding: 2.25rem 1.5rem; text-align: center; color: var(--muted); border: 1px dashed var(--strong-line); border-radius: 12px; }
.empty h2 { margin: 0 0 .5rem; font-size: 1.05rem; color: var(--text); }
.empty p { margin: .4rem auto 0; max-width: 36rem; justify-content: center; column-gap: 1.5rem; overflow-wrap: anywhere; }
.pager { display: flex; align-items: center; justify-content: center; gap: 1.25rem; margin: 1.5rem 0; }
.snippet { position: relative; margin-bottom: .6rem; }
.snippet pre { margin: 0; font-size: .78rem; }
.snippet .button { position: absolute; top: .4rem; right: .4rem; padding: .1rem .6rem; font-size: .76rem; }
.tiles { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)); margin: 0 0 1.5rem; }
.tiles > div { padding: .9rem 1.1rem; border: 1px solid var(--line); border-radius: 12px; }
.tiles dt { color: var(--muted); font-size: .85rem; }
.tiles dd { margin: 0; font-size: 1.15rem; font-weight: 650; }
.tiles time { white-space: normal; }
.rows { margin-bottom: 1rem; }
.rows td { overflow-wrap: anywhere; }
.rows td:first-child { min-width: 8rem; }
.rows :is(td, th):first-child { padding-left: 0; }
.rows .hint { margin-top: .2rem; }
.rows summary { white-space: nowrap; }
.armor summary { color: var(--link); font-size: .85rem; }
.armor .snippet { display: grid; margin-top: .4rem; }
.armor pre { max-height: 16rem; }

body:has(.hero) { background: radial-gradient(60rem 24rem at 50% 2rem, var(--glow), transparent 75%) no-repeat var(--page); }
.hero { max-width: 44rem; margin: clamp(.5rem, 4vw, 3rem) auto clamp(2rem, 5vw, 4rem); text-align: center; }
.hero h1 { font-size: clamp(1.8rem, 5.2vw, 2.9rem); line-height: 1.12; letter-spacing: -.03em; text-wrap: balance; overflow-wrap: normal; }
.hero .search { margin: 1.75rem 0 1.25rem; border-radius: 12px; box-shadow: var(--shadow); }
.hero .meta { justify-content: center; font-size: .92rem; }
.cards.pair { grid-template-columns: repeat(auto-fit, minmax(min(100%, 26rem), 1fr)); }
.cards.top-lists { grid-template-columns: repeat(auto-fit, minmax(min(100%, 20rem), 1fr)); }
.top-list { padding-bottom: .6rem; }
.top-list h2 { display: flex; justify-content: space-between; align-items: baseline; font-size: 1.05rem; }
.top-list h2 a { font-size: .85rem; font-weight: 400; text-decoration: none; }
.top-list ul, .packages, .recent, .declarations { list-style: none; margin: 0; padding: 0; }
.top-list li { display: flex; justify-content: space-between; align-items: baseline; gap: 1rem; padding: .55rem 0; border-top: 1px solid var(--line); font-size: .92rem; }
.top-list wbr { display: none; }
.top-list li > span { flex: none; max-width: 50%; color: var(--muted); font-size: .82rem; }

.search-page { display: grid; gap: 1.5rem 2.5rem; grid-template-columns: 13rem minmax(0, 1fr); align-items: start; }
.search-page > .search { display: block; grid-column: 1 / -1; }
.search-page .body > p { margin-bottom: .5rem; }
.choice { display: flex; align-items: center; gap: .4rem; padding: .2rem 0; font-size: .92rem; }
.choice input { margin-left: 0; }
.packages > li { padding: .9rem 0; border-top: 1px solid var(--line); min-width: 0; }
.packages .name { font-size: 1.05rem; }
.packages p { margin: .2rem 0 0; overflow-wrap: anywhere; }
.packages .meta a { font-family: var(--mono); font-size: .82rem; padding-block: .15rem; }
.grid .packages { display: grid; column-gap: 2.5rem; grid-template-columns: repeat(auto-fill, minmax(min(100%, 26rem), 1fr)); }

.chart { margin: 0; fill: var(--link); }
.chart.passed { fill: var(--good); }
.chart.failed { fill: var(--bad); }
.chart figcaption, .axis { display: flex; flex-wrap: wrap; justify-content: space-between; align-items: baseline; column-gap: 1rem; }
.chart svg { display: block; width: 100%; height: 6rem; margin: .9rem 0 .3rem; border-bottom: 1px solid var(--line); }
.chart .zero { fill: var(--strong-line); }
.axis { color: var(--muted); font-size: .76rem; }

.sidebar > summary { display: none; }
@media (max-width: 56rem) {
  .search-page { grid-template-columns: minmax(0, 1fr); gap: 1rem; }
  .sidebar { padding: 0 1rem; border: 1px solid var(--line); border-radius: 10px; }
  .sidebar[open] { padding-bottom: 1rem; }
  .sidebar > summary { display: list-item; padding: .55rem 0; font-weight: 600; }
  .rows thead { display: none; }
  .rows tr { display: flex; flex-wrap: wrap; gap: .25rem 1.25rem; padding: .75rem 0; border-bottom: 1px solid var(--line); }
  .rows td { padding: 0; border: 0; max-width: 100%; }
  .rows td:first-child { flex-basis: 100%; }
  .rows td:first-child:nth-last-child(2) { flex: 1; }
  .rows td:nth-child(2):last-child::before { display: none; }
  .rows td + td::before { content: attr(data-label); display: block; color: var(--muted); font-size: .76rem; }
}
@media (max-width: 46rem) {
  .top-list .name { white-space: normal; }
  .top-list wbr { display: inline; }
  .card .snippet pre { padding-top: 2.25rem; }
}
`;
