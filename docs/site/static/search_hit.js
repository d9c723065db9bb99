// Open a search result at the words that were searched for, and mark them.

// Each result's link carries the words. Sphinx leaves them in localStorage, where the first result
// uses them up, and where a page that was opened from a file does not always find them.
function addWordsToLinks(results) {
  const query = new URLSearchParams(location.search).get("q") ?? "";
  const words = splitQuery(query.toLowerCase()).filter((word) => !stopwords.has(word));
  new MutationObserver(() => {
    for (const link of results.querySelectorAll("a:not([href*='?'])"))
      link.search = new URLSearchParams({ highlight: words.join(" ") });
  }).observe(results, { childList: true, subtree: true });
}

// Sphinx does not mark the words itself, since the theme puts a search box on every page.
function markWords() {
  const AFTER_MARKING = 100; // milliseconds; the marks are made on a timer of their own
  localStorage.removeItem("sphinx_highlight_terms"); // or it would overrule the link
  SphinxHighlight.highlightSearchWords();
  setTimeout(() => {
    const marks = [...document.querySelectorAll(".bd-article .highlighted")];
    const first = marks.find((mark) => mark.checkVisibility()) ?? marks[0];
    if (!first || location.hash) return;
    first.closest("details")?.setAttribute("open", "");
    first.scrollIntoView({ block: "center", behavior: "instant" });
  }, AFTER_MARKING);
}

addEventListener("DOMContentLoaded", () => {
  const results = document.querySelector(".bd-search-container #search-results");
  if (results) addWordsToLinks(results);
  else addEventListener("load", markWords);
});
