import pytest
from hypothesis import given
from hypothesis import strategies as st

from legged_amp import LeggedAmpError
from legged_amp.configs.layers import FREE_ON_RESUME, flatten, values_of
from legged_amp.configs.loading import load_experiment
from legged_amp.configs.yaml_files import format_yaml, parse_yaml, read_mapping
from legged_amp.runs.folder import RunFolder
from tests.support import REPOSITORY

STORED = REPOSITORY / "tests/stored/run_1/config.yaml"


def load_text(folder, text, overrides=None, encoding="utf-8"):
    (folder / "mine.yaml").write_bytes(text.encode(encoding))
    return load_experiment(str(folder / "mine.yaml"), overrides)


def test_overrides_beat_the_file_which_beats_its_base(tmp_path):
    text = "base: a1\nmotions: clips/a.npz\namp: {frames: 7, spacing: 2}\nppo: {learning_rate: 1e-4}"
    experiment = load_text(tmp_path, text, {"amp.frames": 9})
    assert (experiment.robot, experiment.amp.frames, experiment.amp.spacing) == ("a1", 9, 2)
    assert experiment.ppo.learning_rate == 1e-4
    assert experiment.motions == (str(tmp_path / "clips" / "a.npz"),)


def test_one_limit_replaces_all_others(tmp_path):
    experiment = load_text(tmp_path, "base: a1\nmax_minutes: 3", {"max_iterations": 9000})
    assert (experiment.max_minutes, experiment.max_iterations) == (None, 9000)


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
        ("commands: {forward: [2, 1]}", "low end first"),
        ("amp: 3", "is a section"),
        ("seed: 1\nseed: 2", "line 3.*duplicate key .seed"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("seed: " + "[" * 5000, "limit of 16 levels"),
        ("a: &a [*a]", "limit"),
        ("format_version: 99", "Upgrade"),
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


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("max_iterations: 1e3", "max_iterations", 1000),
        ("amp:\n  # frames: 6", "amp.frames", 4),
        ("amp.frames: 6\namp: {spacing: 2}", "amp.frames", 6),
        ("reward.terms.power: -1e-3", "reward.terms", {"power": -0.001}),
        ("mirror: no", "mirror", False),
        ("randomization.push: 0.5\nrandomization: {delay: [0, 0.01]}", "randomization.push", 0.5),
    ],
)
def test_ordinary_spellings_read(tmp_path, text, key, value):
    assert flatten(load_text(tmp_path, f"base: a1\n{text}").model_dump())[key] == value


def test_an_empty_section_keeps_its_bases_keys_and_two_spellings_of_one_key_are_refused(tmp_path):
    assert load_text(tmp_path, "base: go2-rough\nterrain:").terrain.levels == 5
    for text in ("amp.frames: 6\namp: {frames: 5}", "reward.terms.power: -1\nreward: {terms: {power: -2}}"):
        with pytest.raises(LeggedAmpError, match="given twice"):
            load_text(tmp_path, f"base: a1\n{text}")


@pytest.mark.parametrize("key", ["worlds.push", "env.clip_start_share", "warm_start.lead_seconds"])
def test_a_former_key_is_refused_but_opens_in_a_stored_run(tmp_path, run, key):
    with pytest.raises(LeggedAmpError, match="unknown key"):
        load_text(tmp_path, f"base: a1\n{key}: 0.1")
    assert run("train", "a1", f"--{key}", 0.1)[0] == 2
    assert key in flatten(read_mapping(STORED))
    assert RunFolder(STORED.parent).read_experiment().randomization.push == 1.6


def test_a_setting_that_a_stored_run_lacks_is_off_there():
    stored = RunFolder(STORED.parent).read_experiment()
    assert stored == load_experiment(str(STORED))
    had = {key.replace("worlds", "randomization") for key in flatten(read_mapping(STORED))} | {
        "env.reference_state_init"
    }
    later = {
        key: value for key, value in values_of(stored).items() if key not in had and not key.startswith(FREE_ON_RESUME)
    }
    always_so = {"task": "velocity", "learner": "ppo", "amp.discriminator": True, "reward.kernel": "peaked"}
    always_so |= {"track.reward": "weighted", "randomization.twist_friction": [0, 0]}
    always_so |= {"physics.solver": "newton", "commands.match_among": 32, "commands.match_turning": 0.3}
    of_the_ground = {key: later.pop(key) for key in list(later) if key.startswith("terrain.")}
    unused = ("retarget.", "model.", "track.speeds", "gait.", "amp.adapt_clips")
    assert not (stored.gait.reference or stored.policy.sees_ground)
    assert {key: value for key, value in later.items() if value and not key.startswith(unused)} == always_so
    # It trains on over today's ground, and must meet nothing there that a blind policy cannot cross.
    assert of_the_ground["terrain.gaps_share"] == 0 and of_the_ground["terrain.file"] is None


@given(st.floats(allow_nan=False, allow_infinity=False), st.text(st.sampled_from("01e.:-_ ynul#é"), max_size=5))
def test_what_is_written_reads_back(number, text):
    assert parse_yaml(format_yaml({"b": number, "a": [text]}), "here") == {"b": number, "a": [text]}
