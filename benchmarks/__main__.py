"""Race our learners, the AMP paper's recipe and amp-rsl-rl to the exam, on real motion. Needs a quiet machine.

    pip install --no-deps amp-rsl-rl && python -m benchmarks

The race "dog" has the A1 on six clips of a dog, and "walks" has the G1 on a walk and a run of LAFAN1.
"""

import argparse
from importlib.util import find_spec

from benchmarks import race
from benchmarks.entrants import PRESETS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--races", nargs="+", choices=PRESETS, default=list(PRESETS))
    parser.add_argument("--entrants", nargs="+", choices=["peer", "amp-paper", "ppo", "model", "model-from-shipped"])
    parser.add_argument("--sim", default="mujoco")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--cap-minutes", type=float, default=11)
    parser.add_argument("--jobs", type=int, default=1, help="entrants at once, which share out the cores")
    given = parser.parse_args()
    if "peer" in (given.entrants or ["peer"]) and not find_spec("amp_rsl_rl"):
        parser.error("the peer is not installed. Run: pip install --no-deps amp-rsl-rl")
    for name in given.races:
        print(race.table(name, given.entrants, given.sim, given.seeds, 60 * given.cap_minutes, given.jobs), flush=True)


if __name__ == "__main__":
    main()
