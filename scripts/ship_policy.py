"""Put a finished run into the package, as ``pretrained:NAME``. It keeps what playing and fine-tuning need.

python scripts/ship_policy.py RUN NAME [KEY=VALUE ...]

The values replace the run's, for those who start from it. A tracker is given a synthetic clip with motions=SOURCE.
"""

import shutil
import sys

from legged_amp.cli.settings import parse_value
from legged_amp.configs.layers import Merged
from legged_amp.configs.loading import with_overrides
from legged_amp.learning.registry import find_learner
from legged_amp.runs.checkpoints import save_checkpoint
from legged_amp.runs.folder import RunFolder
from legged_amp.runs.location import SHIPPED
from legged_amp.training.pretrained import open_run
from legged_amp.training.saved_run import SavedRun, write_results

run, shipped = open_run(sys.argv[1]), RunFolder(SHIPPED / sys.argv[2])
given = {key: parse_value(key, text) for key, _, text in (word.partition("=") for word in sys.argv[3:])}
saved, settings = SavedRun(run, overrides=given), run.read_settings()
if not (saved.experiment.gait.reference or all(source.startswith("synthetic:") for source in saved.experiment.motions)):
    sys.exit("A shipped run holds its own gait, or has only synthetic clips, which are made again.")
whole, figures = saved.checkpoint, saved.evaluate()
shutil.rmtree(shipped.checkpoints, ignore_errors=True)
shipped.path.mkdir(exist_ok=True)
kept = find_learner(saved.experiment.learner).essentials(whole) | {key: whole[key] for key in ("policy", "progress")}
save_checkpoint(shipped.checkpoints, whole["progress"]["iteration"], kept, keep=1)
of_this_machine = {"threads.physics": None, "threads.learner": None, "init": None}
shipped.write_settings(Merged(with_overrides(settings.experiment, given | of_this_machine), settings.sources))
shutil.copyfile(run.path / "robot.json", shipped.path / "robot.json")
write_results(
    shipped,
    saved.controller,
    saved.robot,
    saved.experiment,
    figures | {"run_iterations": whole["progress"]["iteration"]},
)
