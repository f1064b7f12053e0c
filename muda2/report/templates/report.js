// A player has a row for the recording and one for each stem. A row holds its clip twice, plain and
// with the labels mixed in, and shows one of the two.
const labelSound = document.getElementById("label-sound");

// Pausing at once rejects the promise of play(), which is no fault.
const play = (audio) => audio.play().catch((error) => {
  if (error.name !== "AbortError") throw error;
});

const shown = (row) => row.querySelector("audio:not([hidden])");

function followSwitch(row) {
  const [from, to] = [shown(row), [...row.querySelectorAll("audio")].at(labelSound.checked ? -1 : 0)];
  if (from === to) return;
  [from.hidden, to.hidden] = [true, false];
  if (from.currentTime || to.currentTime) to.currentTime = from.currentTime;
  to.volume = from.volume;
  if (!from.paused) play(to);
  from.pause();
}

for (const player of document.querySelectorAll(".player")) {
  const rows = [...player.querySelectorAll(".controls")].filter(shown);
  if (!rows.length) continue;
  const timeline = player.querySelector(".timeline");
  const cursor = player.querySelector(".cursor");
  const axisSeconds = Number(player.dataset.axis);
  let current = rows[0]; // the row that played last

  const moveCursor = () => {
    cursor.style.left = `${(100 * shown(current).currentTime) / axisSeconds}%`;
  };
  const follow = (clip) => {
    moveCursor();
    if (!clip.paused) requestAnimationFrame(() => follow(clip));
  };

  for (const row of rows) {
    for (const clip of row.querySelectorAll("audio")) {
      clip.addEventListener("seeking", moveCursor);
      clip.addEventListener("play", () => {
        // A stem takes over at the same moment of the song.
        if (row !== current && !shown(current).paused) clip.currentTime = shown(current).currentTime;
        current = row;
        for (const other of document.querySelectorAll("audio")) {
          if (other !== clip && !clip.paused) other.pause();
        }
        follow(clip);
      });
    }
    labelSound.addEventListener("change", () => followSwitch(row));
    // A browser may restore the switch after a reload.
    window.addEventListener("pageshow", () => followSwitch(row));
  }
  timeline.addEventListener("click", (event) => {
    const box = timeline.getBoundingClientRect();
    shown(current).currentTime = (axisSeconds * (event.clientX - box.left)) / box.width;
    play(shown(current));
  });
}
