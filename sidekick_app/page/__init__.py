"""The page. Each part has a folder with its Python, template, CSS and JS."""
