"use strict";

const POLL_MS = 1000;
const LINE_COLOUR = "#27496d";
const FAULT_COLOURS = ["#d55e00", "#0072b2", "#009e73", "#cc79a7"];

const byId = (id) => document.getElementById(id);
const ratingColour = (rating) => getComputedStyle(document.body).getPropertyValue(`--${rating}`);
const percent = (share) => `${Math.round(100 * share)}%`;

let devices = [];
let chosen = 0;

// Names come from files and boards. They enter the page only through these two, and so stay text.
function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}
const plotText = (text) => element("span", text).innerHTML;

function setText(id, text) {
  Object.assign(byId(id), { textContent: text ?? "", hidden: !text });
}

function plot(id, traces, layout) {
  const shared = {
    margin: { l: 56, r: 16, t: 8, b: 38 },
    font: { family: "system-ui, sans-serif", size: 12 },
    showlegend: false,
    uirevision: chosen,
  };
  const config = { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "autoScale2d", "toImage"]] };
  Plotly.react(id, traces, { ...shared, ...layout }, config);
}

const axis = (text, more = {}) => ({ title: { text, standoff: 6 }, zeroline: false, ...more });
const legendOnTop = { showlegend: true, legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" } };

function drawSummary(device) {
  document.title = `${device.verdict}: ${device.name}`;
  setText("name", device.name);
  setText("verdict", device.verdict);
  byId("verdict").className = device.rating;
  const grade = device.severity === "none" ? "" : `, ${device.severity}`;
  setText("confidence", device.confidence === null ? null : percent(device.confidence) + grade);
  setText("alarm", device.alarm && `ALARM ${device.alarm}`);
  setText("evidence", device.evidence);
  setText("began", device.began && `The fault began at ${device.began.text}`);
  byId("facts").replaceChildren(...device.facts.flatMap(([name, text]) => [element("dt", name), element("dd", text)]));
  byId("probabilities").replaceChildren(
    ...device.probabilities.map(([label, share, rating]) => {
      const entry = element("div", `${label} ${percent(share)}`);
      entry.appendChild(element("span", "", rating)).style.setProperty("--share", percent(share));
      return entry;
    }),
  );
}

function drawChanges(changes) {
  const rows = (changes.length ? changes : [["", "None yet. Only a fault that lasts raises an alarm.", ""]]).map(([at, text, rating]) => {
    const row = element("tr");
    row.append(element("td", at), element("td", text, rating));
    return row;
  });
  byId("changes").replaceChildren(...rows);
}

function drawSignal(signal) {
  document.querySelectorAll(".signal").forEach((section) => (section.hidden = !signal));
  if (!signal) return;
  const line = { color: LINE_COLOUR, width: 1 };
  const top = Math.max(25, ...signal.envelope_db) + 3;
  const marks = signal.faults.map(([name, frequencies], index) => ({
    name: `${name} ${frequencies[0].toFixed(1)} Hz`,
    x: frequencies.flatMap((hz) => [hz, hz, null]),
    y: frequencies.flatMap(() => [0, top, null]),
    mode: "lines",
    line: { color: FAULT_COLOURS[index], width: 1.5, dash: "dot" },
  }));
  plot("envelope", [...marks, { y: signal.envelope_db, dx: signal.bin_hz, line, name: "", showlegend: false }], {
    xaxis: axis("Hz"),
    yaxis: axis("dB over the floor", { range: [0, top] }),
    ...legendOnTop,
  });
  plot("waveform", [{ y: signal.waveform, dx: signal.step_s, line }], { xaxis: axis("s"), yaxis: axis(signal.unit) });
  const { rows, step_s, step_hz } = signal.strip;
  const image = { type: "heatmap", z: rows, dx: step_s, x0: step_s / 2, y0: step_hz / 2, dy: step_hz, zsmooth: "fast" };
  plot("strip", [{ ...image, colorscale: "Viridis", showscale: false }], { xaxis: axis("s"), yaxis: axis("Hz") });
}

function drawTrend({ trend, began }) {
  const hasLevel = trend.velocity.some((value) => value !== null);
  const verdicts = {
    x: trend.at,
    y: trend.fault.map((share) => share ?? -0.15),
    text: trend.verdict.map(plotText),
    hovertemplate: "%{x}: %{text}<extra></extra>",
    mode: "markers",
    marker: { color: trend.rating.map(ratingColour), size: 6 },
    showlegend: false,
  };
  const level = (name, y, yaxis, color) => ({ name, x: trend.at, y, yaxis, mode: "lines+markers", marker: { size: 3 }, line: { color, width: 1.5 } });
  const levels = [level("velocity", trend.velocity, "y2", LINE_COLOUR), level("acceleration", trend.acceleration, "y3", FAULT_COLOURS[0])];
  const onset = { type: "line", x0: began?.at, x1: began?.at, yref: "paper", y0: 0, y1: 1, line: { color: ratingColour("bad"), dash: "dash", width: 1 } };
  plot("trend", hasLevel ? [verdicts, ...levels] : [verdicts], {
    margin: { l: 56, r: 56, t: 8, b: 38 },
    xaxis: axis(typeof trend.at[0] === "number" ? "s" : ""),
    yaxis: axis("fault", { domain: [0, hasLevel ? 0.4 : 1], range: [-0.3, 1.15], tickvals: [0, 0.5, 1], tickformat: ".0%" }),
    yaxis2: axis("mm/s rms", { domain: [0.48, 1], rangemode: "tozero" }),
    yaxis3: axis("g rms", { overlaying: "y2", side: "right", rangemode: "tozero", showgrid: false, tickmode: "auto" }),
    shapes: began ? [onset] : [],
    ...legendOnTop,
  });
}

function deviceButton(device, index) {
  const button = element("button", `${device.name}: ${device.verdict}`, device.alarm ? "bad" : device.rating);
  button.setAttribute("aria-pressed", index === chosen);
  button.onclick = () => {
    chosen = index;
    draw();
  };
  return button;
}

function draw() {
  byId("devices").replaceChildren(...(devices.length > 1 ? devices.map(deviceButton) : []));
  const device = devices[chosen];
  if (!device) return;
  drawSummary(device);
  drawChanges(device.changes);
  drawSignal(device.signal);
  drawTrend(device);
}

async function poll(shown) {
  const text = await fetch("content.json").then((answer) => (answer.ok ? answer.text() : null)).catch(() => null);
  byId("stale").hidden = text !== null;
  setTimeout(poll, POLL_MS, text ?? shown);
  if (text !== null && text !== shown) {
    devices = JSON.parse(text);
    draw();
  }
}

const saved = JSON.parse(byId("content").textContent);
if (saved) {
  devices = saved;
  draw();
} else {
  poll(null);
}
