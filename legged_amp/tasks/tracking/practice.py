"""The rows of all reference motions, one after another, and where among them episodes start."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.errors import LeggedAmpError
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.state import RobotState

_MOST_ROWS = 2**24  # the policy counts them in single precision
_WEIGHT_OF_OTHER_TEMPOS = 0.4
_LEAD_S = (0.3, 1.5)
_LEAST_HALF_LIFE_STEPS, _ROWS_FOR_A_STEP = 100, 200  # in a large set, failures at one place are further apart
_MOST_AT_FAILURES = 0.4
_FEW_FAILURES_A_SECOND = 0.01  # of one robot. Fewer than this draw few starts


class Piece(NamedTuple):
    states: RobotState
    first_row: int
    rest_row: int
    last_row: int
    """Episodes start from the first row up to the one where it comes to rest, and end by the last."""
    weight: float
    stands_first: bool = True


def with_variants(pieces: Sequence[Piece], speeds: Sequence[float], mirror: Mirror | None) -> list[Piece]:
    """The pieces first, and then their copies at other tempos, and the mirror images of all."""
    pieces = [*pieces, *(retimed(piece, speed) for speed in speeds for piece in pieces)]
    return pieces + [p._replace(states=RobotState(mirror.state(p.states.packed))) for p in pieces if mirror]


def retimed(piece: Piece, speed: float) -> Piece:
    packed = piece.states.packed.clone()
    packed[:, 3:7] = rotations.without_sign_flips(packed[:, 3:7])
    times = torch.arange(0, len(packed) - 1, speed)
    rows = times.long().clamp(max=len(packed) - 2)
    states = RobotState(packed[rows].lerp(packed[rows + 1], (times - rows)[:, None]))
    states.root_quat_w.div_(states.root_quat_w.norm(dim=1, keepdim=True))
    for rates in (states.lin_vel_w, states.ang_vel_b, states.joint_vel):
        rates *= speed
    first, rest, last = (min(int(row / speed), len(times) - 1) for row in piece[1:4])
    return Piece(states, first, rest, last, _WEIGHT_OF_OTHER_TEMPOS * piece.weight, piece.stands_first)


class Practice:
    """Episodes start anywhere, by the clips' weights, and more often shortly before the places where they fail."""

    def __init__(self, pieces: Sequence[Piece], control_dt: float, device: torch.device) -> None:
        lengths = torch.tensor([len(piece.states.packed) for piece in pieces])
        if (count := int(lengths.sum())) > _MOST_ROWS:
            raise LeggedAmpError(
                f"'motions': with their copies, the clips last {count * control_dt / 3600:.0f} hours, past the "
                f"limit of {_MOST_ROWS * control_dt / 3600:.0f}. Give fewer, or set track.speeds to []."
            )
        self.states = RobotState(torch.cat([piece.states.packed for piece in pieces])).to(device)
        marks = (lengths.cumsum(0) - lengths)[:, None] + torch.tensor([piece[1:4] for piece in pieces])
        self.first_row, self.rest_row, self.last_row = marks.repeat_interleave(lengths, 0).T.contiguous().to(device)
        """For each row, those of its piece."""
        self.begins_at_rest = torch.tensor([p.stands_first for p in pieces]).repeat_interleave(lengths).to(device)
        starts, rows = int(marks[-1, 1]), torch.arange(count, device=device)
        weights = torch.tensor([piece.weight for piece in pieces]).double().repeat_interleave(lengths).to(device)
        self._weights = (weights * ((self.first_row <= rows) & (rows < self.rest_row)))[:starts].cumsum(0)
        self.failure_rates = torch.zeros(starts, device=device)
        """For each row, the recent failures there in a robot's second."""
        self._dt, self._fading = control_dt, 0.5 ** (1 / max(_LEAST_HALF_LIFE_STEPS, starts / _ROWS_FOR_A_STEP))

    def note(self, rows: Tensor, failed: Tensor) -> None:
        weight = (1 - self._fading) / (len(rows) * self._dt)
        self.failure_rates.mul_(self._fading).index_add_(
            0, rows.clamp(max=len(self.failure_rates) - 1), failed * weight
        )

    def draw_rows(self, count: int) -> Tensor:
        """By the square root of the failures, so that a place that no policy can pass does not take all practice."""
        totals, rate = self.failure_rates.sqrt().cumsum(0), self.failure_rates.sum()
        choice, place, lead = torch.rand(3, count, device=totals.device)
        failure = torch.searchsorted(totals, place * totals[-1]).clamp(max=len(totals) - 1)
        steps = ((_LEAD_S[0] + lead * (_LEAD_S[1] - _LEAD_S[0])) / self._dt).long()
        anywhere = torch.searchsorted(self._weights, place * self._weights[-1]).clamp(max=len(totals) - 1)
        share = _MOST_AT_FAILURES * rate / (rate + _FEW_FAILURES_A_SECOND)
        return torch.where(choice < share, (failure - steps).maximum(self.first_row[failure]), anywhere)
