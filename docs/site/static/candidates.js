// The figure on the front page. It only draws: every score and sentence comes from notebook 18.

addEventListener("DOMContentLoaded", () => {
  const figure = document.getElementById("candidates");
  if (!figure) return;
  const { cases, looks } = JSON.parse(figure.querySelector("script").textContent);
  const [slider, chart] = [figure.querySelector("[type=range]"), figure.querySelector("svg")];
  const box = { left: 38, right: 284, top: 26, bottom: 146 }; // within the chart's viewBox
  const LABEL_GAP = 13;
  const [POINTS_A_RULE, MONTHS_A_TICK] = [25, 12];

  function shape(tag, attributes, text = "") {
    const made = document.createElementNS(chart.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.textContent = text;
    chart.append(made);
  }

  // The axes hold every budget of a case, so they stay still while the budget is dragged.
  function drawAxes(chosen) {
    const scores = Object.values(chosen.budgets).flatMap(({ paths }) => paths.flatMap((one) => one.scores));
    const lowest = POINTS_A_RULE * Math.floor(Math.min(...scores) / POINTS_A_RULE);
    const highest = POINTS_A_RULE * Math.ceil(Math.max(...scores) / POINTS_A_RULE);
    const x = (month) => box.left + ((box.right - box.left) * month) / slider.max;
    const y = (score) => box.bottom - ((box.bottom - box.top) * (score - lowest)) / (highest - lowest);
    for (let score = lowest; score <= highest; score += POINTS_A_RULE) {
      shape("line", { x1: box.left, x2: box.right, y1: y(score), y2: y(score), class: "rule" });
      shape("text", { x: box.left - 6, y: y(score) + 4, "text-anchor": "end" }, score);
    }
    for (let month = 0; month <= slider.max; month += MONTHS_A_TICK)
      shape("text", { x: x(month), y: box.bottom + 16, "text-anchor": "middle" }, month);
    shape("text", { x: x(slider.max / 2), y: box.bottom + 31, "text-anchor": "middle" }, "months");
    shape("text", { x: 0, y: 12 }, "points");
    return { x, y };
  }

  // From the highest score down, each label as near to its line as the one above it allows.
  function drawLabels(paths, x, y) {
    let lowest = -Infinity;
    for (const { advice, scores } of paths.toSorted((a, b) => b.scores.at(-1) - a.scores.at(-1))) {
      lowest = Math.max(y(scores.at(-1)), lowest + LABEL_GAP);
      const place = { x: x(slider.value) + 8, y: lowest, class: "name" };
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
    paths.forEach(({ advice, months, scores, plan }) => {
      const stops = [...months.map((month, step) => [month, scores[step]]), [slider.value, scores.at(-1)]];
      const points = stops.map(([month, score]) => `${x(month)},${y(score)}`).join(" ");
      shape("polyline", { points, "data-advice": advice, ...looks[advice] });
      const row = figure.querySelector(`li[data-advice="${advice}"]`);
      row.querySelector(".score").textContent = scores.at(-1);
      row.querySelector(".plan").textContent = plan;
    });
    drawLabels(paths, x, y);
  }

  figure.addEventListener("input", draw);
  addEventListener("pageshow", draw); // after Back, the browser restores the controls silently
  draw();
  figure.classList.add("is-live");
});
