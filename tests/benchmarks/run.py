"""Time everything that users call, beside the fastest peer, on one core. Prints Markdown.

    python tests/benchmarks/run.py PEERS DATA [--quick]

PEERS holds two environments: `muda` (muda 0.4.1) and `audiomentations` (audiomentations 0.43 with
its extras, and pedalboard). sox must be on the PATH. DATA is the folder of real recordings.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import processes
from inputs import CASES, Case, write_all
from jobs import NEED_STEMS

import muda2.deformers  # noqa: F401  (registers them)
from muda2.core.schemas import built_in_deformers

PEERS = {
    "audiomentations": "audiomentations",
    "pedalboard": "audiomentations",
    "muda": "muda",
    "sox": None,
    "jams": None,
}
# Both sides only pass over memory, so what differs is the cost of labels and history.
ONE_PASS = [
    "BitCrush",
    "ChannelSwap",
    "Clipping",
    "Crop",
    "Downmix",
    "Fade",
    "FixLength",
    "Gain",
    "GainTransition",
    "Normalize",
    "Pad",
    "PolarityInversion",
    "Repeat",
    "RepeatPart",
    "Reverse",
    "Shift",
    "TimeMask",
]
THIRTY_S = [case for case in CASES if (case.seconds, case.rows) == (30, 10)]
GROWTH = {
    "audio": (Case(60, 48000, 2), Case(600, 48000, 2)),
    "observations": (Case(30, 16000, 1, 10_000), Case(30, 16000, 1, 100_000)),
}
SHOWN = [case for case in CASES if case not in [small for small, _ in GROWTH.values()]]


def timed(library, peers, folder, case, jobs=()):
    python = peers / PEERS[library] / "bin/python" if PEERS.get(library) else sys.executable
    command = [python, Path(__file__).with_name("jobs.py"), library, folder, str(case), *jobs]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def fastest_peers(peers, folder, cases):
    """For each case and job, the (seconds, library) of the fastest peer.

    On ten minutes, only the peer that won on 30 s is run. Against many observations, only those
    that carry labels are.
    """
    best = {}
    for case in sorted(cases):
        best[case] = {}
        for library in PEERS if case.rows == 10 else ["muda", "jams"]:
            jobs = []
            if case.seconds > 30:
                winners = best[case._replace(seconds=30, rows=10)]
                if not (jobs := [job for job, (_, winner) in winners.items() if winner == library]):
                    continue
            for job, seconds in timed(library, peers, folder, case, jobs).items():
                best[case][job] = min(best[case].get(job, (seconds, library)), (seconds, library))
    return best


def print_table(ours, best):
    def ratio(case, job):
        return best[case][job][0] / ours[case][job] if job in best[case] else None

    def cell(case, job):
        ms = 1000 * ours[case][job]
        text = f"{ms:.2f}" if ms < 10 else f"{ms:.0f}"
        return f"{text} ({ratio(case, job):.1f}x)" if ratio(case, job) else text

    def worst(job):
        return min(
            (ratio(case, job) for case in THIRTY_S if ratio(case, job)), default=float("inf")
        )

    print(
        "| Job, ms | Fastest peer | "
        + " | ".join(map(str, best))
        + " |\n|---|---"
        + "|---" * len(best)
        + "|"
    )
    for job in sorted(ours[THIRTY_S[0]], key=worst):
        winners = dict.fromkeys(best[case][job][1] for case in THIRTY_S if job in best[case])
        print(
            f"| {job}{' *' * (job in ONE_PASS)} | {', '.join(winners)} | "
            + " | ".join(cell(case, job) for case in best)
            + " |"
        )
    for case in THIRTY_S:
        compared = [job for job in built_in_deformers() if ratio(case, job)]
        rest = [ratio(case, job) for job in compared if job not in ONE_PASS]
        overall = geometric_mean(ratio(case, job) for job in compared)
        overhead = max(ours[case][job] - best[case][job][0] for job in compared if job in ONE_PASS)
        print(
            f"\n{case}: the geometric mean of {len(rest)} deformers is "
            f"{geometric_mean(rest):.1f}x, "
            f"and the least {min(rest):.2f}x. With those marked *, the mean is {overall:.1f}x; "
            f"they take at most {1000 * overhead:.2f} ms longer than their peers."
        )
    for name, (small, large) in GROWTH.items() if len(ours) == len(CASES) else ():
        factors = sorted((ours[large][job] / ours[small][job], job) for job in ours[small])
        over = ", ".join(f"{job} {factor:.0f}" for factor, job in factors if factor > 12) or "none"
        print(
            f"\nTen times the {name}: the median job takes "
            f"{factors[len(factors) // 2][0]:.1f} times as long. Over 12: {over}."
        )
    print()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("peers", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true", help="only the 30 s cases, from Python")
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_all(folder, options.data)
        ours = {
            case: timed("muda2", options.peers, folder, case)
            for case in (THIRTY_S if options.quick else CASES)
        }
        print_table(
            ours, fastest_peers(options.peers, folder, THIRTY_S if options.quick else SHOWN)
        )
        if not options.quick:
            needs = {"FixLength": {"duration": 2}, "Mix": {"files": f"{processes.SHORT}.wav"}}
            needs |= {
                name: {"files": "event48000.wav"} for name in ("AddEvents", "BackgroundNoise")
            }
            every = [
                {name: {"n_samples": 1} | needs.get(name, {})}
                for name in built_in_deformers()
                if name not in NEED_STEMS
            ]
            processes.command_line(
                folder, [SHOWN[0], THIRTY_S[1], *SHOWN[-2:]], json.dumps({"Union": every})
            )
            processes.start_up(folder)
            processes.growth(folder)


if __name__ == "__main__":
    main()
