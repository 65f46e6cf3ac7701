// A browser won't let a page from a folder load the search index. `mkdocs serve` has search.
if (location.protocol === "file:") document.querySelector("[role=search]").remove();
