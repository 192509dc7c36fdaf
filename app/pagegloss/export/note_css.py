"""The look of `note_html`. Colours derive from the text's own, so it suits light and dark pages."""

NOTE_CSS = """
.pg-note { overflow-wrap: break-word; min-width: 0;
  --pg-rule: color-mix(in srgb, currentColor 22%, transparent);
  --pg-wash: color-mix(in srgb, currentColor 6%, transparent); }
.pg-note :where(p, ul, ol, pre, blockquote, .pg-table) { margin: 0 0 .7em; }
.pg-note :is(h3, h4, h5, h6) { margin: 1.1em 0 .35em; padding: 0; font-size: 1em; font-weight: 650;
  line-height: 1.3; break-after: avoid; }
.pg-note h3 { font-size: 1.2em; }
.pg-note h4 { font-size: 1.07em; }
.pg-note > :first-child { margin-top: 0; }
.pg-note > :last-child, .pg-note blockquote > :last-child { margin-bottom: 0; }
.pg-note :is(ul, ol) { padding: 0; padding-inline-start: 1.5em; }
.pg-note li { margin: 0; }
.pg-note li :is(p, ul, ol) { margin-bottom: .25em; }
.pg-note blockquote { padding: 0; padding-inline-start: .9em; border-inline-start: 3px solid var(--pg-rule); }
.pg-note hr { margin: 1em 0; border: 0; border-top: 1px solid var(--pg-rule); }
.pg-note a { color: color-mix(in srgb, #2f81f7 75%, currentColor); }
.pg-note code { padding: .1em .3em; border-radius: 4px; background: var(--pg-wash); color: inherit;
  font: .86em ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
.pg-note pre { padding: .65em .85em; border-radius: 6px; background: var(--pg-wash); line-height: 1.35;
  white-space: pre-wrap; tab-size: 4; direction: ltr; text-align: left; }
.pg-note pre code { padding: 0; background: none; white-space: inherit; }
.pg-comment { color: color-mix(in srgb, #808891 80%, currentColor); font-style: italic; }
.pg-keyword { color: color-mix(in srgb, #b44be0 72%, currentColor); }
.pg-string { color: color-mix(in srgb, #1f9d55 72%, currentColor); }
.pg-number { color: color-mix(in srgb, #e0690b 72%, currentColor); }
.pg-name { color: color-mix(in srgb, #2f81f7 72%, currentColor); }
.pg-table { overflow-x: auto; }
.pg-note table { border-collapse: collapse; border-block: 1.5px solid; font-size: .94em; }
.pg-note :is(th, td) { padding: .3em .7em; border: 0; border-bottom: 1px solid var(--pg-rule);
  text-align: start; vertical-align: top; }
.pg-note th { border-bottom-color: currentColor; font-weight: 650; }
.pg-note .pg-center { text-align: center; }
.pg-note .pg-right { text-align: right; }
.pg-note math { font-size-adjust: .5; direction: ltr;
  font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", "Libertinus Math",
    "DejaVu Math TeX Gyre", "Noto Sans Math", math; }
.pg-formula { display: block; margin: .35em 0; padding: .25em 0; overflow: auto hidden; direction: ltr;
  text-align: center; line-height: 1.8; }
.pg-note menclose[notation="box"] { padding: .25em; border: 1px solid; }
.pg-note menclose[notation*="strike"] {
  background: linear-gradient(to top left, #0000 calc(50% - 1px), currentColor, #0000 calc(50% + 1px)); }
.pg-whole { white-space: nowrap; }
.pg-note mtd { padding-block: .25ex; }
"""
