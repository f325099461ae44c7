import pytest

from legged_amp import LeggedAmpError
from legged_amp.configs.loading import load_experiment
from legged_amp.configs.yaml_files import format_yaml, parse_yaml
from legged_amp.motion_data.formats import native
from legged_amp.training.assembly import experiment_clips


@pytest.fixture
def clips_of(tmp_path, trot, robot):
    """The labels and weights that a line of YAML gives."""
    for name in ("a.npz", "b.npz", "x=y.npz", "take@2"):
        native.write(trot, tmp_path / name)

    def clips_of(motions):
        (tmp_path / "e.yaml").write_text(f"robot: a1\nmotions: {motions}")
        return [(c.label, c.weight) for c in experiment_clips(load_experiment(str(tmp_path / "e.yaml")), robot)]

    return clips_of


@pytest.mark.parametrize(
    ("motions", "expected"),
    [
        ("[a.npz@2.5, b.npz]", [(None, 2.5), (None, 1)]),
        ("{a.npz: 3, b.npz: 0}", [(None, 3), (None, 0)]),
        ("[{source: a.npz, style: pace, weight: 2}, trot=b.npz]", [("pace", 2), ("trot", 1)]),
        ("{pace: [a.npz, b.npz@2], trot: b.npz}", [("pace", 1), ("pace", 2), ("trot", 1)]),
        ("[x=y.npz, take@2, x=y.npz@3, take@2@4]", [(None, 1), (None, 1), (None, 3), (None, 4)]),
        ("[s=x=y.npz]", [("s", 1)]),
    ],
)
def test_styles_and_weights_in_every_spelling_and_a_file_is_always_a_file(clips_of, motions, expected):
    assert clips_of(motions) == expected


@pytest.mark.parametrize(
    ("motions", "message"),
    [
        ("[a.npz@-1]", "weight"),
        ("[{source: a.npz, wieght: 2}]", "weight"),
        ("[pace=a.npz@0, trot=b.npz]", "no clip with a weight above 0 is labelled 'pace'"),
        ("{a/b: a.npz}", "cannot name a style"),
        (str([f"s{n}=a.npz" for n in range(17)]), "limit of 16"),
    ],
)
def test_mistakes_are_named(clips_of, motions, message):
    with pytest.raises(LeggedAmpError, match=message):
        clips_of(motions)


@pytest.mark.parametrize("name", ["007", "1.10", "1e3", "0x1F", "true", "2024-01-01", "चाल", "நடை", "می\u200cدود"])
def test_a_style_keeps_its_name_as_written(clips_of, name):
    for motions in ("{%s: a.npz}", "[{source: a.npz, style: %s}]", "[%s=a.npz]"):
        assert clips_of(motions % name) == [(name, 1)]
    stored = {"styles": [name], name: {"style": name}}
    assert parse_yaml(format_yaml(stored), "") == stored


def test_names_that_are_one_number_stay_apart_and_other_numbers_stay_numbers(clips_of):
    assert clips_of("{1.1: a.npz, 1.10: b.npz}") == [("1.1", 1), ("1.10", 1)]
    text = "styles: [007, 1.10]\nread.take: 01\nseed: &s 007\ntake: *s\nmotions: {01: 2}\nstyle: null"
    expected = {"styles": ["007", "1.10"], "read.take": "01", "seed": 7, "take": "007", "motions": {"01": 2}}
    assert parse_yaml(text, "") == expected | {"style": None}
