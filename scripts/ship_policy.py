"""Put a finished run into the package, as ``pretrained:NAME``. It keeps what playing and fine-tuning need.

python scripts/ship_policy.py RUN NAME
"""

import shutil
import sys
from pathlib import Path

from legged_amp.configs.loading import with_overrides
from legged_amp.learning.registry import find_learner
from legged_amp.runs.checkpoints import save_checkpoint
from legged_amp.runs.folder import RunFolder
from legged_amp.training.pretrained import SHIPPED
from legged_amp.training.saved_run import SavedRun, write_results

run, shipped = RunFolder(Path(sys.argv[1])), RunFolder(SHIPPED / sys.argv[2])
saved, settings = SavedRun(run), run.read_settings()
if not all(source.startswith("synthetic:") for source in saved.experiment.motions):
    sys.exit("Only a policy from synthetic gaits can be shipped, since its clips are made again.")
whole, figures = saved.checkpoint, saved.evaluate()
shutil.rmtree(shipped.path, ignore_errors=True)
shipped.path.mkdir(parents=True)
kept = find_learner(saved.experiment.learner).essentials(whole) | {key: whole[key] for key in ("policy", "progress")}
save_checkpoint(shipped.checkpoints, whole["progress"]["iteration"], kept, keep=1)
of_this_machine = {"threads.physics": None, "threads.learner": None, "init": None}
shipped.write_settings(settings._replace(experiment=with_overrides(settings.experiment, of_this_machine)))
shutil.copyfile(run.path / "robot.json", shipped.path / "robot.json")
write_results(shipped, saved.controller, saved.robot, saved.experiment, figures)
