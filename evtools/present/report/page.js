// Every figure and every place was worked out in Python. This only looks them up.
const byId = (id) => document.getElementById(id);
const models = JSON.parse(byId("models").textContent);
const [picker, slider] = [byId("model"), byId("cutoff")];

function show() {
  const model = models[picker.selectedIndex];
  const stop = model.stops[slider.valueAsNumber];
  for (const key of ["share", "customers", "spend", "profit", "note"]) {
    byId(`at-${key}`).textContent = stop[key];
  }
  slider.setAttribute("aria-valuetext", `${stop.share}, profit ${stop.profit}`);
  document.querySelectorAll("#profit .marker").forEach((marker, drawing) => {
    marker.setAttribute("cx", stop.places[drawing][0]);
    marker.setAttribute("cy", stop.places[drawing][1]);
    marker.setAttribute("stroke", model.colour);
  });
}

function showBest() {
  const model = models[picker.selectedIndex];
  slider.max = model.stops.length - 1;
  slider.value = model.best;
  show();
}

slider.addEventListener("input", show);
picker.addEventListener("change", showBest);
byId("reset").addEventListener("click", showBest);
showBest();
byId("explorer").hidden = false;
