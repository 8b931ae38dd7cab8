// Draws each <c-chart> from the JSON inside it: see docs/interface.md.

import "../vendor/chart.js-4.6.5/chart.umd.min.js";

const token = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const number = (options) => new Intl.NumberFormat("en", options).format;
const FORMATS = {
  count: number({ maximumFractionDigits: 2 }),
  percent: number({ style: "percent", maximumFractionDigits: 1 }),
  seconds: (value) => `${FORMATS.count(value)} s`,
  dollars: number({ style: "currency", currency: "USD", maximumSignificantDigits: 3 }),
};
const LONGEST_LABEL = innerWidth < 760 ? 18 : 40;
// For series without a tone. None of them is a verdict's colour.
const SERIES_COLOURS = ["#6e6ade", "#2b9fd8", "#c45ab3", "#8d8f9c", "#12a5a0", "#a9805b", "#3b63c4", "#b18cf0"];

const markerLines = {
  id: "markers",
  afterDatasetsDraw({ ctx, chartArea, scales }, _, { list }) {
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = token("muted");
    ctx.font = `11px ${Chart.defaults.font.family}`;
    ctx.setLineDash([3, 3]);
    let freeFrom = 0;
    for (const { index, label } of list.toSorted((a, b) => a.index - b.index)) {
      const x = Math.round(scales.x.getPixelForValue(index)) + 0.5;
      ctx.beginPath();
      ctx.moveTo(x, chartArea.top - 2);
      ctx.lineTo(x, chartArea.bottom);
      ctx.stroke();
      // A label with no room is left to the tooltip.
      const { width } = ctx.measureText(label);
      const left = Math.max(chartArea.left, Math.min(x - width / 2, chartArea.right - width));
      if (left < freeFrom) continue;
      ctx.fillText(label, left, chartArea.top - 10);
      freeFrom = left + width + 8;
    }
    ctx.restore();
  },
};

function dataset({ label, values, tone, dashed }, index) {
  const colour = tone ? token(`${tone}-fill`) : SERIES_COLOURS[index % SERIES_COLOURS.length];
  return { label: label.length > LONGEST_LABEL ? `${label.slice(0, LONGEST_LABEL)}…` : label, data: values, backgroundColor: colour, borderColor: colour, borderDash: dashed ? [4, 4] : [] };
}

function draw(canvas, { type = "line", labels, series, format = "count", markers = [], links = [] }) {
  const stacked = type === "bar";
  const show = FORMATS[format];
  const isWhole = format === "count";
  const markersAt = ([{ dataIndex }]) => markers.filter(({ index }) => index === dataIndex).map(({ label }) => label);
  const linkAt = ([element]) => links[element?.index];
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.font.size = 11;
  Chart.defaults.color = token("muted");
  new Chart(canvas, {
    type,
    data: { labels, datasets: series.map(dataset) },
    plugins: [markerLines],
    options: {
      animation: false,
      maintainAspectRatio: false,
      layout: { padding: { top: markers.length ? 24 : 0 } },
      interaction: { mode: "index", intersect: false },
      onHover: (_, elements) => (canvas.style.cursor = linkAt(elements) ? "pointer" : ""),
      onClick: (_, elements) => linkAt(elements) && location.assign(linkAt(elements)),
      datasets: {
        bar: { maxBarThickness: 28, borderRadius: 2, categoryPercentage: 0.86 },
        line: { borderWidth: 1.75, pointRadius: 1.5, spanGaps: true, clip: 6, cubicInterpolationMode: "monotone" },
      },
      scales: {
        x: { stacked, grid: { display: false }, border: { color: token("line") }, ticks: { maxRotation: 0, maxTicksLimit: 10, autoSkipPadding: 16 } },
        y: {
          stacked,
          beginAtZero: stacked || format !== "percent",
          suggestedMin: format === "percent" ? 0.8 : undefined,
          suggestedMax: format === "percent" ? 1 : undefined,
          grid: { color: token("line"), drawTicks: false },
          border: { display: false },
          ticks: { maxTicksLimit: 5, padding: 8, precision: isWhole ? 0 : undefined, callback: (value) => show(value) },
        },
      },
      plugins: {
        markers: { list: markers },
        legend: { display: series.length > 1, position: "bottom", align: "end", labels: { boxWidth: 8, boxHeight: 8, padding: 10 } },
        tooltip: {
          boxPadding: 4,
          padding: 10,
          callbacks: { label: (item) => `${item.dataset.label}: ${item.raw === null ? "no data" : show(item.raw)}`, footer: (items) => (items.length ? markersAt(items) : []) },
        },
      },
    },
  });
}

export function drawAll() {
  for (const chart of Object.values(Chart.instances)) if (!chart.canvas.isConnected) chart.destroy();
  for (const figure of document.querySelectorAll("[data-chart]")) {
    const canvas = figure.querySelector("canvas");
    if (!Chart.getChart(canvas)) draw(canvas, JSON.parse(figure.querySelector("script").textContent));
  }
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const chart of Object.values(Chart.instances)) chart.destroy();
  drawAll();
});
