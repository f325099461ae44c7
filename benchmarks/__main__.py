"""Race to the exam against amp-rsl-rl, then measure where an iteration's time goes. Needs a quiet machine.

pip install --no-deps amp-rsl-rl && python -m benchmarks
"""

import argparse
import logging
from importlib.util import find_spec

from benchmarks import race, throughput
from benchmarks.clip_sets import CLIP_SETS, settings_for


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--clips", choices=CLIP_SETS, default="synthetic")
    parser.add_argument("--sim", default="mujoco")
    parser.add_argument("--learners", nargs="*", choices=race.ENTRANTS, default=list(race.ENTRANTS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--cap-minutes", type=float, default=6)
    parser.add_argument("--envs", nargs="*", type=int, default=[512, 5120], help="sizes for the second table")
    parser.add_argument("--seconds", type=float, default=10, help="of training at each of those sizes")
    parser.add_argument("--preset", default="a1", help="for the second table")
    parser.add_argument("--precision", default="auto", help="for the second table")
    parser.add_argument("--cuda-graphs", action="store_true", help="for the second table")
    arguments = parser.parse_args()
    if any(name.startswith("peer") for name in arguments.learners) and not find_spec("amp_rsl_rl"):
        parser.error("the peer is not installed. Run: pip install --no-deps amp-rsl-rl")
    logging.getLogger("legged_amp").setLevel(logging.ERROR)
    if arguments.learners:
        settings = settings_for(arguments.clips) | {"sim": arguments.sim}
        print(race.table(arguments.learners, settings, arguments.seeds, 60 * arguments.cap_minutes), flush=True)
    if arguments.envs:
        timed = {"sim": arguments.sim, "precision": arguments.precision, "cuda_graphs": arguments.cuda_graphs}
        print("\n" + throughput.table(arguments.preset, arguments.envs, timed, arguments.seconds))


if __name__ == "__main__":
    main()
