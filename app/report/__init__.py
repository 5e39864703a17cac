"""The blocks of a report, and its views: text, a page, Markdown, LaTeX and figures."""
