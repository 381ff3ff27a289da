"""The command that measures the model's constants."""

from .options import Device


def calibrate(device: Device = None) -> None:
    """Measure this machine's constants anew. A run does so by itself the first time."""
    from workdepth.bench.rigs import get_rig
    from workdepth.bench.rigs.load import Load
    from workdepth.display.text import say, seconds, size
    from workdepth.extras import choose_device

    load = Load()
    profile = get_rig(choose_device(device)[0]).calibrate()
    profile.store()
    say(f"{size(profile.bandwidth)}/s from memory, {profile.flops / 1e9:,.0f} GFLOP/s,")
    say(f"{seconds(profile.step_s)} a dependent step, {seconds(profile.launch_s)} a launch")
    say(f"Kept in {profile.path}")
    if profile.device == "cpu" and (disturbance := load.disturbance()):
        say(f"{disturbance} Calibrate again when they have ended.")
