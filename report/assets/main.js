// Shows the overview, or the detail that the address names.

function showPage() {
  const data = JSON.parse(document.getElementById("data").textContent);
  const main = document.querySelector("main");
  const show = () => {
    const detail = data.details[data.overview ? location.hash.replace("#detail-", "") : 0];
    const back = data.overview && el("nav", {}, el("a", { href: "#overview" }, "‹ Overview"));
    discardCharts();
    const content = detail ? [back, detailPage(detail)] : overviewPage(data);
    const sections = !(detail && data.overview) && data.sections.map(sectionCard);
    const footer = el("footer.muted", {}, `simwatch ${data.version}`);
    main.replaceChildren(...present([content, sections, footer]));
  };
  addEventListener("hashchange", () => {
    show();
    scrollTo(0, 0);
    main.querySelector("h1").focus({ preventScroll: true });
  });
  show();
}
