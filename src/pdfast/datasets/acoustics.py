"""The measures of one recording. Praat makes each, with its standard settings."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

MAX_SECONDS = 600
MIN_VOICED_SECONDS = 0.1

_PERIODS = (0, 0, 0.0001, 0.02, 1.3)  # the whole sound, the shortest and longest, the largest ratio
_JITTERS = {
    "jitter_local": "local",
    "jitter_absolute_s": "local, absolute",
    "jitter_rap": "rap",
    "jitter_ppq5": "ppq5",
    "jitter_ddp": "ddp",
}
_SHIMMERS = {
    "shimmer_local": "local",
    "shimmer_local_db": "local_dB",
    **{f"shimmer_{kind}": kind for kind in ("apq3", "apq5", "apq11", "dda")},
}


def stated_rate(path: Path) -> float:
    """Return the sample rate in a file's header, or infinity if there is none to read."""
    import parselmouth
    from parselmouth.praat import call

    try:
        with warnings.catch_warnings(action="ignore"):  # `measure` reports the fault.
            return float(call(call("Open long sound file", str(path)), "Get sampling frequency"))
    except (parselmouth.PraatError, UnicodeError):
        return np.inf


def measure(
    path: Path, pitch_range: tuple[float, float], sample_rate: float
) -> dict[str, float] | str:
    """Return the measures at this sample rate, or else what is wrong with the file."""
    import parselmouth
    from parselmouth.praat import call

    try:
        with warnings.catch_warnings():
            # Praat pads a file that is cut short with silence, and only warns.
            warnings.simplefilter("error", parselmouth.PraatWarning)
            header = call("Open long sound file", str(path))
            if (seconds := call(header, "Get total duration")) > MAX_SECONDS:
                return f"it lasts {seconds:,.0f} s, and the limit is {MAX_SECONDS} s"
            sound = parselmouth.Sound(str(path)).convert_to_mono()
        if not np.isfinite(sound.values).all():
            return "it has samples that are not numbers"
        if not np.ptp(sound.values):
            return "it is silent"
        if sound.sampling_frequency != sample_rate:
            if sound.sampling_frequency < sample_rate:
                return (
                    f"its sample rate, {sound.sampling_frequency:g} Hz, is below {sample_rate:g} Hz"
                )
            sound = sound.resample(sample_rate)
        measures = _measures(sound, *pitch_range)
    except (parselmouth.PraatError, parselmouth.PraatWarning, UnicodeError) as error:
        return f"Praat cannot use it ({str(error).splitlines()[0].rstrip('.')})"
    return measures or "no voice was found in it"


def _measures(sound: Any, floor: float, ceiling: float) -> dict[str, float]:
    from parselmouth.praat import call

    pitch = call(sound, "To Pitch", 0, floor, ceiling)
    is_voiced = pitch.selected_array["frequency"] > 0
    if is_voiced.sum() * pitch.dx < MIN_VOICED_SECONDS:
        return {}

    def voiced(frames: Any, values: Any) -> Any:
        """Keep the voiced frames, so that the silence around a voice does not count."""
        return values[..., np.interp(frames.xs(), pitch.xs(), is_voiced) > 0.5 - 1e-6]

    found = {
        "pitch_mean_hz": call(pitch, "Get mean", 0, 0, "Hertz"),
        "pitch_median_hz": call(pitch, "Get quantile", 0, 0, 0.5, "Hertz"),
        "pitch_sd_hz": call(pitch, "Get standard deviation", 0, 0, "Hertz"),
        "pitch_min_hz": call(pitch, "Get minimum", 0, 0, "Hertz", "Parabolic"),
        "pitch_max_hz": call(pitch, "Get maximum", 0, 0, "Hertz", "Parabolic"),
    }
    pulses = call(sound, "To PointProcess (periodic, cc)", floor, ceiling)
    for name, kind in _JITTERS.items():
        found[name] = call(pulses, f"Get jitter ({kind})", *_PERIODS)
    for name, kind in _SHIMMERS.items():
        found[name] = call([sound, pulses], f"Get shimmer ({kind})", *_PERIODS, 1.6)

    harmonicity = call(sound, "To Harmonicity (cc)", 0.01, floor, 0.1, 1.0)
    found["hnr_mean_db"] = call(harmonicity, "Get mean", 0, 0)
    found["hnr_sd_db"] = call(harmonicity, "Get standard deviation", 0, 0)
    intensity = call(sound, "To Intensity", floor, 0, "yes")
    levels = voiced(intensity, intensity.values[0])
    found["intensity_mean_db"], found["intensity_sd_db"] = levels.mean(), levels.std(ddof=1)

    # Five formants lie below 5,500 Hz. A narrower band holds fewer.
    top = min(5500, sound.sampling_frequency / 2)
    formants = call(sound, "To Formant (burg)", 0, round(top / 550 + 0.49) / 2, top, 0.025, 50)
    for number in (1, 2, 3):
        track = voiced(formants, call(formants, "To Matrix", number).values[0])
        found[f"f{number}_median_hz"] = np.median(track[track > 0]) if track.any() else np.nan

    mfcc = call(sound, "To MFCC", 12, 0.015, 0.005, 100, 100, 0)
    for number, values in enumerate(voiced(mfcc, mfcc.to_array()[1:]), 1):
        found[f"mfcc{number}_mean"], found[f"mfcc{number}_sd"] = values.mean(), values.std(ddof=1)
    return {name: float(value) for name, value in found.items()}
