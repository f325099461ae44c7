"""Count the tensor operations that are not views, each of which a GPU would launch. It needs no GPU.

python -m benchmarks.operations [PRESET...]
"""

import sys
from typing import Any

from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.set_up import learner_of, prepare
from benchmarks.tables import markdown_table

_AS_ON_A_GPU = {"precision": "fp32", "threads.learner": 1}


class Count(TorchDispatchMode):
    operations = 0

    def __torch_dispatch__(self, operation: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        self.operations += operation.namespace == "aten" and not operation.is_view
        return operation(*arguments, **(options or {}))


def measure(preset: str) -> dict[str, str]:
    prepared = prepare(preset, _AS_ON_A_GPU)
    learner, experiment = learner_of(prepared), prepared.experiment
    learner.iterate(0)
    counts = {"preset": preset}
    for label, iteration in (("update", 1), ("once cloning has faded", experiment.warm_start.fade_iterations)):
        with (update := Count()):
            learner.begin(iteration)()
        with Count() as rollout:
            steps = learner.collect(iteration)
        with update:
            learner.learn(steps, iteration, iteration)
        counts[label] = f"{update.operations:,}"
    return counts | {"step of the rollout": f"{rollout.operations / learner.steps_per_iteration(experiment):.0f}"}


if __name__ == "__main__":
    print(markdown_table([measure(preset) for preset in sys.argv[1:] or ["a1"]]))
