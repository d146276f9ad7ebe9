/** Forms, buttons, notices, badges, cards and lists of steps. */
export const controlStyles = `
input, select, textarea, button { font: inherit; color: inherit; }
input:not([type=checkbox], [type=radio], [type=hidden]), select, textarea {
  width: 100%; padding: .5rem .75rem; background: var(--raised); border: 1px solid var(--strong-line); border-radius: 9px;
}
select { min-height: 2.725rem; }
textarea { font-family: var(--mono); font-size: .85rem; min-height: 10rem; resize: vertical; }
input[type=checkbox], input[type=radio] { accent-color: var(--link); width: 1.05rem; height: 1.05rem; }
:is(input, textarea):focus-visible { outline-offset: -1px; }
::placeholder { color: var(--muted); opacity: 1; }
fieldset { border: 0; margin: 0 0 1.25rem; padding: 0; min-width: 0; }
.field { display: grid; gap: .35rem; margin-bottom: 1.25rem; }
.field > label, legend { font-weight: 600; font-size: .92rem; padding: 0; }
.hint { color: var(--muted); font-size: .85rem; margin: 0; }
.actions { display: flex; flex-wrap: wrap; align-items: center; gap: .75rem; }
.button {
  display: inline-flex; align-items: center; justify-content: center; gap: .45rem; padding: .5rem 1.1rem; cursor: pointer;
  font-weight: 600; font-size: .92rem; text-decoration: none; white-space: nowrap;
  background: var(--brand); color: var(--on-brand); border: 1px solid #0000001f; border-radius: 9px;
}
.button:hover { filter: brightness(.96); }
.button.secondary { background: var(--raised); color: var(--text); border-color: var(--line); }
.button.danger { background: var(--bad); color: var(--page); }
.button.small { padding: .25rem .7rem; font-size: .84rem; }
.button.secondary:hover { border-color: var(--strong-line); filter: none; }

.notice, .badge, .steps > li { --tone: var(--muted); --wash: var(--sunken); }
:is(.notice, .badge, .steps > li):is(.info, .provider) { --tone: var(--info); --wash: var(--info-wash); }
:is(.notice, .badge, .steps > li).passed { --tone: var(--good); --wash: var(--good-wash); }
:is(.notice, .badge, .steps > li).warning { --tone: var(--warn); --wash: var(--warn-wash); }
:is(.notice, .badge, .steps > li).failed { --tone: var(--bad); --wash: var(--bad-wash); }
.badge.module { --tone: var(--violet); --wash: var(--violet-wash); }
.notice {
  display: flex; gap: .65rem; margin: 0 0 1rem; padding: .75rem 1rem; font-size: .94rem; border-radius: 10px;
  background: var(--wash); border: 1px solid color-mix(in srgb, var(--tone) 22%, transparent);
}
.notice > .icon, .steps .icon { color: var(--tone); margin-top: .25em; }
.notice > div, .steps > li > div { min-width: 0; overflow-wrap: anywhere; }
.resend { margin-block: 1rem; }
.next { gap: .4rem 1.25rem; margin-top: .5rem; overflow-wrap: anywhere; }
.next:has(.button) { gap: .75rem; }
.notice > div > :last-child { margin-bottom: 0; }
.badge {
  display: inline-flex; align-items: center; gap: .3rem; padding: .08rem .55rem; border-radius: 99px; white-space: nowrap;
  font-size: .76rem; font-weight: 600; letter-spacing: 0; color: var(--tone); background: var(--wash);
}
.card { padding: 1.25rem; background: var(--raised); border: 1px solid var(--line); border-radius: 12px; min-width: 0; }
.card > :first-child { margin-top: 0; }
.card > :last-child { margin-bottom: 0; }
.cards { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fit, minmax(min(100%, 14rem), 1fr)); margin-bottom: 1.5rem; }
.cards.stacked { grid-template-columns: minmax(0, 1fr); }
.breaking { overflow-wrap: anywhere; }
.steps { list-style: none; margin: 0 0 1.5rem; padding: 0; border: 1px solid var(--line); border-radius: 12px; overflow: hidden; }
.steps > li { display: flex; gap: .75rem; padding: .75rem 1rem; }
.steps > li + li { border-top: 1px solid var(--line); }
.steps > li:not(.passed) { background: var(--wash); }
.steps p { margin: 0; color: var(--muted); font-size: .9rem; white-space: pre-line; }
`;
