# Build the site with `python tools/build_site.py`, which also writes the sidebars.
project:
  type: website

website:
  title: causal_abstractions
  page-navigation: true
  bread-crumbs: true
  navbar:
    background: primary
    foreground: light
  search:
    location: navbar
    type: overlay

format:
  html:
    theme: [default, theme.scss]
    toc: true
    toc-depth: 3
    html-math-method: mathml
    filters: [mathml.lua]
    highlight-style: github
    code-overflow: scroll
    tbl-colwidths: false
    grid:
      sidebar-width: 250px
      body-width: 1000px
      margin-width: 190px
      gutter-width: 1.25rem
