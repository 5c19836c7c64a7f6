import numpy as np
import parselmouth
import pytest
from parselmouth.praat import call
from scipy.io import wavfile

from pdfast.datasets import extract_features, read_table
from pdfast.datasets.acoustics import measure


def vowel(rate, pitch=140, jitter=0.005, seconds=1.0):
    """Return a vowel whose periods vary at random, and the local jitter that they have."""
    noise = np.random.default_rng(0).normal(size=int(seconds * pitch))
    periods = (1 + jitter * np.sqrt(np.pi) / 2 * noise) / pitch
    since = np.arange(int(seconds * rate))[:, None] / rate - np.cumsum(periods)
    sound = np.zeros(len(since))
    rows, pulses = np.nonzero((since > 0) & (since < 0.02))
    t = since[rows, pulses]
    ringing = sum(np.sin(2 * np.pi * f * t) * gain for f, gain in [(700, 1), (1200, 0.5)])
    np.add.at(sound, rows, ringing * t * np.exp(-900 * t))
    return (sound / abs(sound).max() * 2e4).astype(np.int16), abs(np.diff(periods)).mean() * pitch


@pytest.mark.parametrize("rate", [8000, 44100])
@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(("pitch", "jitter"), [(110, 0.005), (220, 0.015)])
def test_pitch_and_jitter_come_out_as_planted(tmp_path, rate, channels, pitch, jitter):
    sound, planted = vowel(rate, pitch, jitter)
    wavfile.write(tmp_path / "a.wav", rate, sound if channels == 1 else np.c_[sound // 2, sound])
    row = extract_features(tmp_path / "a.wav").iloc[0]
    assert row["pitch_mean_hz"] == pytest.approx(pitch, rel=0.005)
    assert row["jitter_local"] == pytest.approx(planted, rel=0.05)


def test_real_recordings_equal_direct_calls_to_praat(data_folder):
    frame = extract_features(data_folder / "recordings")
    table = read_table(frame)
    assert (table.X.shape, table.groups.nunique(), table.classes) == ((12, 47), 12, ("HC", "PD"))
    for _, row in frame.iterrows():
        sound = parselmouth.Sound(str(data_folder / "recordings" / row["file"]))
        pitch, pulses = sound.to_pitch(), call(sound, "To PointProcess (periodic, cc)", 75, 600)
        periods = (0, 0, 0.0001, 0.02, 1.3)
        expected = {
            "pitch_mean_hz": call(pitch, "Get mean", 0, 0, "Hertz"),
            "pitch_sd_hz": call(pitch, "Get standard deviation", 0, 0, "Hertz"),
            "jitter_local": call(pulses, "Get jitter (local)", *periods),
            "jitter_ppq5": call(pulses, "Get jitter (ppq5)", *periods),
            "shimmer_local_db": call([sound, pulses], "Get shimmer (local_dB)", *periods, 1.6),
            "shimmer_apq11": call([sound, pulses], "Get shimmer (apq11)", *periods, 1.6),
            "hnr_mean_db": call(sound.to_harmonicity_cc(), "Get mean", 0, 0),
        }

        def voiced(frames, pitch=pitch):
            return [i for i, t in enumerate(frames.xs(), 1) if not is_unvoiced(pitch, t)]

        formants, mfcc = sound.to_formant_burg(None, 4, 4000), sound.to_mfcc()
        level = sound.to_intensity(75)
        f2 = [formants.get_value_at_time(2, formants.xs()[i - 1]) for i in voiced(formants)]
        expected["f2_median_hz"] = np.nanmedian(f2)
        expected["mfcc3_mean"] = np.mean([mfcc.get_value_in_frame(i, 3) for i in voiced(mfcc)])
        expected["intensity_mean_db"] = np.mean([level.values[0, i - 1] for i in voiced(level)])
        assert row[list(expected)].to_dict() == pytest.approx(expected, rel=1e-9)
        assert row["file"] == f"{row['label']}/{row['subject']}_1.wav"


def is_unvoiced(pitch, time):
    """Whether the nearest frame is unvoiced; of two equally near, whether both are."""
    distances = abs(pitch.xs() - time)
    return not pitch.selected_array["frequency"][distances <= distances.min() + 1e-9].any()


def test_bad_files_are_named_and_stop_nothing(tmp_path):
    wavfile.write(tmp_path / "good.WAV", 8000, vowel(8000)[0])
    whole = (tmp_path / "good.WAV").read_bytes()
    for name, content in {
        "cut.wav": whole[:9000],
        "empty.wav": b"",
        "huge.wav": whole[:40] + b"\xff\xff\xff\x7f" + whole[44:],
        "text.m4a": b"no sound",
        "._good.wav": b"a Mac's shadow",
        "notes.txt": b"",
    }.items():
        (tmp_path / name).write_bytes(content)
    wavfile.write(tmp_path / "silent.wav", 8000, np.zeros(8000, np.int16))
    wavfile.write(tmp_path / "hiss.wav", 8000, np.random.default_rng(0).normal(0, 0.1, 8000))
    wavfile.write(tmp_path / "click.wav", 8000, vowel(8000)[0][100:200])
    with pytest.warns(UserWarning, match="Skipped") as warned:
        frame = extract_features(tmp_path)
    skipped = frame.attrs["skipped"]
    assert (frame["file"].tolist(), len(skipped), len(warned)) == (["good.WAV"], 7, 7)
    assert "silent" in skipped["silent.wav"]
    assert "no voice" in skipped["hiss.wav"]
    with pytest.raises(ValueError, match="No recording could be measured"):
        extract_features(tmp_path / "cut.wav")


def test_a_recorders_rate_does_not_show_in_the_measures(tmp_path):
    for rate in (8000, 44100):
        wavfile.write(tmp_path / f"{rate}.wav", rate, vowel(rate)[0])
    with pytest.warns(UserWarning, match="Resampled 1 recording to 8000 Hz"):
        mixed = extract_features(tmp_path)
    apart = extract_features(tmp_path / "44100.wav")["mfcc1_mean"][0]
    assert np.ptp(mixed["mfcc1_mean"]) < 0.1 * abs(apart - mixed["mfcc1_mean"][1])


def test_each_file_is_measured_once_at_the_lowest_usable_rate(tmp_path, monkeypatch):
    for name, rate in {"a": 22050, "b": 16000, "c": 44100}.items():
        wavfile.write(tmp_path / f"{name}.wav", rate, vowel(rate, seconds=0.3)[0])
    wavfile.write(tmp_path / "silent.wav", 8000, np.zeros(8000, np.int16))
    calls = []

    def spy(path, pitch_range, rate):
        calls.append((path.stem, rate))
        return measure(path, pitch_range, rate)

    monkeypatch.setattr("pdfast.datasets.recordings.measure", spy)
    with pytest.warns(UserWarning, match="silent|Resampled 2 recordings to 16000 Hz, .* b.wav"):
        frame = extract_features(tmp_path, n_jobs=1)
    assert calls == [("silent", 8000), ("b", 16000), ("a", 16000), ("c", 16000)]
    assert frame["file"].tolist() == ["a.wav", "b.wav", "c.wav"]


def test_processes_change_nothing(tmp_path):
    for k in range(16):
        wavfile.write(tmp_path / f"S{k}.wav", 8000, vowel(8000, 100 + k, seconds=0.3)[0])
    assert extract_features(tmp_path, n_jobs=2).equals(extract_features(tmp_path, n_jobs=1))
