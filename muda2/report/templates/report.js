// A player holds its clip twice, plain and with the labels mixed in, and shows one of the two.
const labelSound = document.getElementById("label-sound");

// Pausing at once rejects the promise of play(), which is no fault.
const play = (audio) => audio.play().catch((error) => {
  if (error.name !== "AbortError") throw error;
});

for (const player of document.querySelectorAll(".player")) {
  const clips = [...player.querySelectorAll("audio")];
  if (!clips.length) continue;
  const timeline = player.querySelector(".timeline");
  const cursor = player.querySelector(".cursor");
  const axisSeconds = Number(player.dataset.axis);
  const shown = () => clips.find((clip) => !clip.hidden);

  const moveCursor = () => {
    cursor.style.left = `${(100 * shown().currentTime) / axisSeconds}%`;
  };
  const follow = (clip) => {
    moveCursor();
    if (!clip.paused) requestAnimationFrame(() => follow(clip));
  };
  const followSwitch = () => {
    const [from, to] = [shown(), clips.at(labelSound.checked ? -1 : 0)];
    if (from === to) return;
    [from.hidden, to.hidden] = [true, false];
    if (from.currentTime || to.currentTime) to.currentTime = from.currentTime;
    to.volume = from.volume;
    if (!from.paused) play(to);
    from.pause();
  };

  for (const clip of clips) {
    clip.addEventListener("seeking", moveCursor);
    clip.addEventListener("play", () => {
      for (const other of document.querySelectorAll("audio")) {
        if (other !== clip && !clip.paused) other.pause();
      }
      follow(clip);
    });
  }
  timeline.addEventListener("click", (event) => {
    const box = timeline.getBoundingClientRect();
    shown().currentTime = (axisSeconds * (event.clientX - box.left)) / box.width;
    play(shown());
  });
  labelSound.addEventListener("change", followSwitch);
  // A browser may restore the switch after a reload.
  window.addEventListener("pageshow", followSwitch);
}
