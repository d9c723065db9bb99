// The figure on the front page. It only draws: every score and sentence comes from notebook 14.

addEventListener("DOMContentLoaded", () => {
  const figure = document.getElementById("three-cases");
  if (!figure) return;
  const { cases, looks } = JSON.parse(figure.querySelector("script").textContent);
  const [slider, chart] = [figure.querySelector("[type=range]"), figure.querySelector("svg")];
  const box = { left: 44, right: 350, top: 10, bottom: 190 }; // within the chart's viewBox
  const percent = (score, places = 1) => `${(100 * score).toFixed(places)}%`;

  function shape(tag, attributes, text = "") {
    const made = document.createElementNS(chart.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.textContent = text;
    chart.append(made);
  }

  // The axes hold every budget of a case, so they stay still while the budget is dragged.
  function drawAxes(chosen) {
    const scores = Object.values(chosen.budgets).flatMap((all) => all.flatMap((one) => one.scores));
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
    shape("text", { x: x(slider.max / 2), y: box.bottom + 33, "text-anchor": "middle" }, "steps taken");
    return { x, y };
  }

  function draw() {
    const chosen = cases[figure.querySelector("[type=radio]:checked").value];
    const paths = chosen.budgets[slider.value];
    figure.querySelector(".about").textContent = chosen.about;
    figure.querySelector("output").textContent = slider.value;
    chart.replaceChildren();
    const { x, y } = drawAxes(chosen);
    for (const { advice, scores, plan } of paths) {
      const points = scores.map((score, step) => `${x(step)},${y(score)}`);
      shape("polyline", { points: points.join(" "), "data-advice": advice, ...looks[advice] });
      const end = { cx: x(scores.length - 1), cy: y(scores.at(-1)), fill: looks[advice].stroke };
      shape("circle", { ...end, r: 2 + looks[advice]["stroke-width"] / 2 });
      const row = figure.querySelector(`li[data-advice="${advice}"]`);
      row.querySelector(".score").textContent = percent(scores.at(-1));
      row.querySelector(".plan").textContent = plan;
    }
  }

  figure.addEventListener("input", draw);
  draw();
  figure.classList.add("is-live");
});
