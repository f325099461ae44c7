import pytest
from hypothesis import given
from hypothesis import strategies as st

from legged_amp import LeggedAmpError
from legged_amp.configs.loading import default_minutes, load_experiment
from legged_amp.configs.yaml_files import parse_yaml


def load_text(folder, text, overrides=None, encoding="utf-8"):
    (folder / "mine.yaml").write_bytes(text.encode(encoding))
    return load_experiment(str(folder / "mine.yaml"), overrides)


def test_overrides_beat_the_file_which_beats_its_base(tmp_path):
    text = "base: a1\nmotions: clips/a.npz\namp: {frames: 7, spacing: 2}\nppo: {learning_rate: 1e-4}"
    experiment = load_text(tmp_path, text, {"amp.frames": 9})
    assert (experiment.robot, experiment.amp.frames, experiment.amp.spacing) == ("a1", 9, 2)
    assert experiment.ppo.learning_rate == 1e-4
    assert experiment.motions == (str(tmp_path / "clips" / "a.npz"),)


def test_one_limit_replaces_both_of_the_presets():
    assert default_minutes(load_experiment("a1")) <= 5
    assert load_experiment("g1", {"max_iterations": 9000}).max_minutes is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    assert load_text(tmp_path, "# é\r\nbase: a1\r\nseed: 010\r\n", encoding=encoding).seed == 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("amp: {frame: 3}", "unknown key 'amp.frame'. Did you mean 'amp.frames'"),
        ("num_envs: 3", "Did you mean 'env.num_envs'"),
        ("env: {num_envs: 0}", "env.num_envs"),
        ("env: {num_envs: true}", "not a number"),
        ("amp: {task_weight: .nan}", "amp.task_weight"),
        ("amp: {features: [toes]}", "amp.features"),
        ("commands: {forward: [2, 1]}", "low end first"),
        ("seed: 1\nseed: 2", "line 3.*duplicate key .seed"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("seed: " + "[" * 5000, "limit of 16 levels"),
        ("a: &a [*a]", "limit"),
        ("format_version: 2", "Upgrade"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(LeggedAmpError, match=f"mine.yaml.*{message}"):
        load_text(tmp_path, f"base: a1\n{text}")


def test_a_circle_of_bases_is_refused(tmp_path):
    with pytest.raises(LeggedAmpError, match="circle"):
        load_text(tmp_path, "base: mine.yaml")


@given(
    st.lists(
        st.sampled_from([*"ab01:-[]{},&*!|>'\"#?. \n\t", "!!int ", "!!float ", "!!bool ", "0x", "<<"]), max_size=30
    )
)
def test_any_text_parses_or_is_refused_by_name(pieces):
    try:
        parse_yaml("".join(pieces), "here")
    except LeggedAmpError as error:
        assert str(error).startswith("here")
