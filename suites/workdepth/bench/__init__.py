"""Operations, cases, checking, timing, calibration and the runner."""
