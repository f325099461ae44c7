import os
import shutil

from isaacgym.gymapi import Tensor, demand

if not shutil.which(os.environ.get("CXX", "true")):  # the tests themselves need no compiler
    raise RuntimeError("Error building extension 'gymtorch'")


def wrap_tensor(descriptor):
    demand(not descriptor._wrapped, "wrap each tensor once")
    descriptor._wrapped = True
    return descriptor._values()


def unwrap_tensor(tensor):
    demand(tensor.is_contiguous(), "a tensor must be contiguous")
    return Tensor(tensor)
