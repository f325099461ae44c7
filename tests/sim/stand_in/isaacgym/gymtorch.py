from isaacgym.gymapi import Tensor, demand


def wrap_tensor(descriptor):
    demand(not descriptor._wrapped, "wrap each tensor once")
    descriptor._wrapped = True
    return descriptor._values()


def unwrap_tensor(tensor):
    demand(tensor.is_contiguous(), "a tensor must be contiguous")
    return Tensor(tensor)
