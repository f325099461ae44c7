"""Put a finished run into the package, as ``pretrained:NAME``. It keeps what playing and fine-tuning need.

python scripts/ship_policy.py RUN NAME
"""

import shutil
import sys
from pathlib import Path

from legged_amp.deploy.export import export_policy
from legged_amp.runs.checkpoints import save_checkpoint
from legged_amp.runs.folder import RunFolder
from legged_amp.training.pretrained import SHIPPED
from legged_amp.training.saved_run import SavedRun

run, shipped = RunFolder(Path(sys.argv[1])), RunFolder(SHIPPED / sys.argv[2])
saved = SavedRun(run)
if not all(source.startswith("synthetic:") for source in saved.experiment.motions):
    sys.exit("Only a policy from synthetic gaits can be shipped, since its clips are made again.")
shutil.rmtree(shipped.path, ignore_errors=True)
shipped.path.mkdir(parents=True)
whole, of_this_machine = saved.checkpoint, {"threads": type(saved.experiment.threads)(), "init": None}
prior = {key: value for key, value in whole["prior"].items() if not key.startswith(("replay.", "training_state"))}
kept = {
    "policy": whole["policy"],
    "ppo": {"critic": whole["ppo"]["critic"]},
    "prior": prior,
    "progress": whole["progress"],
}
save_checkpoint(shipped.checkpoints, whole["progress"]["iteration"], kept, keep=1)
shipped.write_experiment(saved.experiment.model_copy(update=of_this_machine))
shutil.copyfile(run.evaluation, shipped.evaluation)
export_policy(saved.controller, saved.robot, saved.experiment.env.control_dt, shipped.policy)
