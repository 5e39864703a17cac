// Plots, drawn by plotly.js as SVG in the colours of the theme.

// With a mouse, a drag zooms and a double click goes back. A finger must be able to scroll.
const DRAG_MODE = matchMedia("(any-pointer: coarse)").matches ? false : "zoom";
const PLOT_SETTINGS = { displayModeBar: false, scrollZoom: false, showTips: false, doubleClick: "reset" };

async function showPlots(figure) {
  const gallery = await Gallery.within(figure);
  for (const element of figure.querySelectorAll(".plot")) {
    const content = await readData(element);
    await drawPlot(element, content);
    whenThemeChanges(() => drawPlot(element, content));
    new ResizeObserver(() => {
      const isStale = element.clientWidth && element.clientWidth !== element.layout.width;
      if (isStale) drawPlot(element, content);
    }).observe(element);
    if (gallery) element.on("plotly_click", ({ points }) => showFrameOf(points[0], gallery));
  }
}

function drawPlot(element, content) {
  const inTheme = (key, value) =>
    /colou?r$|^\d+$/.test(key) && /^var\(--\w+\)$/.test(value) ? themeColour(value.slice(4, -1)) : value;
  const { data, layout } = JSON.parse(JSON.stringify(content), inTheme);
  const font = { family: "system-ui, sans-serif", size: 12, color: themeColour("--ink") };
  const axis = {
    automargin: true,
    zeroline: false,
    tickangle: 0,
    showline: true,
    ticks: "outside",
    gridcolor: themeColour("--stage"),
    linecolor: themeColour("--stick"),
    tickcolor: themeColour("--stick"),
  };
  for (const name of ["xaxis", "yaxis"]) {
    layout[name] = { ...axis, ...layout[name] };
    layout[name].title.font = { size: 13 };
  }
  Object.assign(layout, {
    font,
    width: element.clientWidth || 300,
    height: parseInt(element.style.height),
    margin: { l: 8, r: 14, t: 8, b: 8 },
    minreducedheight: 20,
    showlegend: false,
    barmode: "overlay",
    dragmode: DRAG_MODE,
    hovermode: "closest",
    hoverlabel: { align: "left", bgcolor: themeColour("--ink"), font: { ...font, color: themeColour("--paper") } },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
  });
  return Plotly.react(element, data, layout, PLOT_SETTINGS);
}

function showFrameOf(point, gallery) {
  const { frames, atoms } = point.data.meta;
  if (!frames.length) return;
  // The tip is escaped for plotly, and a textarea turns it back without running any of it.
  const tip = document.createElement("textarea");
  tip.innerHTML = point.hovertext.replaceAll("<br>", "; ");
  gallery.show(frames[point.pointNumber], atoms[point.pointNumber] ?? null, tip.value);
}
