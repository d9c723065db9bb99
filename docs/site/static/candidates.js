// The figure on the front page. It only draws: every score and sentence comes from notebook 14.

addEventListener("DOMContentLoaded", () => {
  const figure = document.getElementById("three-cases");
  if (!figure) return;
  const { cases, looks } = JSON.parse(figure.querySelector("script").textContent);
  const [slider, chart] = [figure.querySelector("[type=range]"), figure.querySelector("svg")];
  const box = { left: 38, right: 284, top: 26, bottom: 146 }; // within the chart's viewBox
  const LINE_GAP = 2; // lines often coincide, so each is drawn this far beside the last
  const LABEL_GAP = 13;
  const percent = (score, places = 1) => `${(100 * score).toFixed(places)}%`;

  function shape(tag, attributes, text = "") {
    const made = document.createElementNS(chart.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.textContent = text;
    chart.append(made);
  }

  // The axes hold every budget of a case, so they stay still while the budget is dragged.
  function drawAxes(chosen) {
    const scores = Object.values(chosen.budgets).flatMap(({ paths }) => paths.flatMap((one) => one.scores));
    const tenths = Math.ceil(10 * Math.max(...scores));
    const x = (step) => box.left + ((box.right - box.left) * step) / slider.max;
    const y = (score) => box.bottom - ((box.bottom - box.top) * 10 * score) / tenths;
    for (let tenth = 0; tenth <= tenths; tenth += tenths > 5 ? 2 : 1) {
      const height = y(tenth / 10);
      shape("line", { x1: box.left, x2: box.right, y1: height, y2: height, class: "rule" });
      shape("text", { x: box.left - 6, y: height + 4, "text-anchor": "end" }, percent(tenth / 10, 0));
    }
    for (let step = 0; step <= slider.max; step++)
      shape("text", { x: x(step), y: box.bottom + 16, "text-anchor": "middle" }, step);
    shape("text", { x: x(slider.max / 2), y: box.bottom + 31, "text-anchor": "middle" }, "steps taken");
    shape("text", { x: 0, y: 12 }, "predicted chance of a high income");
    return { x, y };
  }

  // From the highest score down, each label as near to its line as the one above it allows.
  function drawLabels(paths, y) {
    let lowest = -Infinity;
    for (const { advice, scores } of paths.toSorted((a, b) => b.scores.at(-1) - a.scores.at(-1))) {
      lowest = Math.max(y(scores.at(-1)), lowest + LABEL_GAP);
      const place = { x: box.right + 8, y: lowest, class: "name" };
      shape("text", { ...place, style: `fill: ${looks[advice].stroke}` }, advice);
    }
  }

  function draw() {
    const chosen = cases[figure.querySelector("[type=radio]:checked").value];
    const { paths, verdict } = chosen.budgets[slider.value];
    figure.querySelector(".about").textContent = chosen.about;
    figure.querySelector(".verdict").textContent = verdict;
    figure.querySelector("output").textContent = slider.value;
    chart.replaceChildren();
    const { x, y } = drawAxes(chosen);
    paths.forEach(({ advice, scores, plan }, place) => {
      const points = scores.map((score, step) => `${x(step)},${y(score)}`).join(" ");
      const transform = `translate(0 ${LINE_GAP * (place - (paths.length - 1) / 2)})`;
      shape("polyline", { points, transform, "data-advice": advice, ...looks[advice] });
      const row = figure.querySelector(`li[data-advice="${advice}"]`);
      row.querySelector(".score").textContent = percent(scores.at(-1));
      row.querySelector(".plan").textContent = plan;
    });
    drawLabels(paths, y);
  }

  figure.addEventListener("input", draw);
  addEventListener("pageshow", draw); // after Back, the browser restores the controls silently
  draw();
  figure.classList.add("is-live");
});
