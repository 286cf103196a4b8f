-- MathML without pandoc's copy of the TeX source, which would show in search results.
function Math(formula)
  local html = pandoc.write(pandoc.Pandoc(pandoc.Plain(formula)), "html", { html_math_method = "mathml" })
  return pandoc.RawInline("html", (html:gsub("<annotation.-</annotation>", "")))
end
