"""The command that measures the model's constants."""

from .options import Device


def calibrate(device: Device = None) -> None:
    """Measure this machine's constants anew. A run does so by itself the first time."""
    from workdepth.bench.rigs import calibrated
    from workdepth.display.text import say, seconds, size
    from workdepth.extras import choose_device

    profile = calibrated(choose_device(device)[0])
    say(f"{size(profile.bandwidth)}/s from memory, {profile.flops / 1e9:,.0f} GFLOP/s,")
    say(f"{seconds(profile.step_s)} a dependent step, {seconds(profile.launch_s)} a launch")
    say(f"Kept in {profile.path}")
    if profile.source == "disturbed":
        say("Other programs kept the CPU busy meanwhile, so the next run will measure them again.")
