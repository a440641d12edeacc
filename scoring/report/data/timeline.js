// One vessel's score, distance from the border and speed, on one time axis with its silences.

const AXIS = { stroke: colour("soft"), font: `11px ${colour("font")}`, grid: { stroke: "#0000000f", width: 1 }, ticks: { show: false } };
const signed = (value) => String(value).replace("-", "−");

function timeLabels(plot, ticks, axis, space, step) {
  return ticks.map((tick) => timeText(tick).slice(step < 86400 && tick % 86400 ? 11 : 0, step < 86400 && tick % 86400 ? 16 : 10));
}

// Painting in the plot's own units, clipped to it.
function painter(plot) {
  const { ctx, bbox } = plot;
  const [x, y] = ["x", "y"].map((scale) => (value) => plot.valToPos(value, scale, true));
  const clipped = (style, paint) => {
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    Object.assign(ctx, style);
    paint();
    ctx.restore();
  };
  return {
    band(from, to, fillStyle, globalAlpha, high = plot.scales.y.max, low = plot.scales.y.min) {
      const [width, height] = [Math.max(x(to) - x(from), 2 * uPlot.pxRatio), Math.max(y(low) - y(high), 2 * uPlot.pxRatio)];
      clipped({ fillStyle, globalAlpha }, () => ctx.fillRect(x(from), y(high), width, height));
    },
    level(value, label, style, textBaseline = "bottom") {
      const font = `600 ${11 * uPlot.pxRatio}px ${colour("font")}`;
      clipped({ fillStyle: style, strokeStyle: "#fff", lineWidth: 3 * uPlot.pxRatio, lineJoin: "round", font, textAlign: "left", textBaseline }, () => {
        const at = [bbox.left + 4 * uPlot.pxRatio, y(value) + (textBaseline === "top" ? 3 : -1) * uPlot.pxRatio];
        ctx.strokeText(label, ...at);
        ctx.fillText(label, ...at);
        ctx.fillRect(bbox.left, y(value), bbox.width, uPlot.pxRatio);
      });
    },
  };
}

// A hull's values against time, with the line broken at each silence.
function seriesOf(hull, name) {
  const [times, values] = [[], []];
  hull.time.forEach((time, k) => {
    if (time <= times.at(-1)) return;
    times.push(time);
    values.push(hull[name][k]);
    if (hull.breaks.has(k)) times.push(time + 1), values.push(null);
  });
  return [times, values];
}

class Timeline {
  // `on` has `zoom(from, to)`, `choose(silence)` and `point(time)`.
  constructor(container, vessel, hulls, on) {
    Object.assign(this, { container, vessel, on, plots: [], chosen: null });
    const lines = (name) => ({
      data: uPlot.join(hulls.map((hull) => seriesOf(hull, name))),
      strokes: hulls.map((hull) => colour(hull.hull ? "other" : "track")),
    });
    const { thresholds } = drawing;
    if (thresholds) {
      const bars = [...vessel.silences.filter(({ score }) => score !== null), ...vessel.inSight];
      const scores = [...bars.map(({ score }) => score), ...Object.values(thresholds)];
      const [low, high] = [Math.min(...scores, thresholds.watch - 3) - 1, Math.max(...scores) + 2];
      this.addPlot(vessel.inSight.length ? "Score" : "Score of each silence", { data: [[], []], strokes: [] }, 112, () => [low, high], (paint) => {
        for (const { start, end, score } of bars) {
          const tier = ["inspect", "watch"].find((name) => score >= thresholds[name]) ?? "none";
          paint.band(start, end, colour(tier), 0.6, score, low);
        }
        paint.level(thresholds.inspect, "inspect", colour("inspect"));
        paint.level(thresholds.watch, "watch", colour("watch"), "top");
      });
    } else if (vessel.steps) {
      const steps = { data: vessel.steps, strokes: [colour("track")] };
      this.addPlot("Score of each hour", steps, 112, (plot, low, high) => [(low ?? 0) - 0.5, (high ?? 0) + 0.5], () => {});
    }
    const aroundBorder = (plot, low, high) => {
      const pad = Math.max(0.25 * (Math.max(high, 0) - Math.min(low, 0)), 1);
      return [Math.min(low, 0) - pad, Math.max(high, 0) + pad];
    };
    this.addPlot("Miles outside the border", lines("border"), 92, aroundBorder, (paint, plot) => {
      paint.band(plot.scales.x.min, plot.scales.x.max, colour("border"), 0.1, 0);
      paint.level(0, "in the zone", colour("border"), "top");
    });
    const fishing = (paint) => {
      for (const { time, fishing } of hulls) {
        for (const rows of fishing) paint.band(time[rows[0]], time[rows.at(-1)], colour("fishing"), 0.3);
      }
    };
    this.addPlot("Speed (kn)", lines("speed"), 104, (plot, low, high) => [0, Math.max(high, 10) + 0.5], fishing, true);
  }

  addPlot(title, { data, strokes }, height, range, decorate, last = false) {
    const row = this.container.appendChild(element("div", "", "panel"));
    row.append(element("span", title, "small"));
    const timeAt = (plot, left) => plot.posToVal(left, "x");
    const options = {
      width: this.width(),
      height,
      padding: [6, 34, last ? 0 : 6, 0],
      legend: { show: false },
      tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
      scales: { x: { auto: false }, y: { range } },
      axes: [
        { ...AXIS, size: last ? 26 : 0, space: 90, values: last ? timeLabels : () => [] },
        { ...AXIS, size: 40, space: 22, values: (plot, ticks) => ticks.map(signed) },
      ],
      series: [{}, ...(strokes.length ? strokes : [null]).map((stroke) => ({ stroke, width: 1.2, points: { size: 3, fill: stroke } }))],
      cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 6 }, bind: { dblclick: () => null } },
      hooks: {
        drawClear: [(plot) => this.paintSilences(painter(plot))],
        draw: [(plot) => decorate(painter(plot), plot)],
        setCursor: [(plot) => this.on.point(plot.cursor.left >= 0 ? timeAt(plot, plot.cursor.left) : null)],
        setSelect: [
          (plot) => {
            const { left, width } = plot.select;
            plot.setSelect({ width: 0, height: 0 }, false);
            if (width > 0) this.on.zoom(timeAt(plot, left), timeAt(plot, left + width));
          },
        ],
      },
    };
    const plot = new uPlot(options, data, row);
    plot.over.addEventListener("click", ({ offsetX }) => {
      const [from, to] = [timeAt(plot, offsetX - 2), timeAt(plot, offsetX + 2)];
      const index = this.vessel.silences.findIndex(({ start, end }) => start <= to && end >= from);
      if (index >= 0) this.on.choose(index);
    });
    this.plots.push(plot);
  }

  paintSilences(paint) {
    this.vessel.silences.forEach(({ start, end, kind }, index) => {
      paint.band(start, end, colour(kind), index === this.chosen ? 0.2 : 0.09);
    });
  }

  width() {
    return Math.max(this.container.clientWidth - this.container.querySelector(".panel > span").offsetWidth, 200);
  }

  show(min, max, chosen) {
    this.chosen = chosen;
    for (const plot of this.plots) plot.batch(() => plot.setScale("x", { min, max }));
  }

  refit() {
    for (const plot of this.plots) plot.batch(() => plot.setSize({ width: this.width(), height: plot.height }));
  }
}
