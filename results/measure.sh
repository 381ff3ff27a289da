#!/usr/bin/env bash
# Measure the published tables into results/NAME/, and draw their figures: results/measure.sh NAME
# It needs the peers installed, an idle machine, and about 20 minutes. It can be stopped and resumed.
set -euo pipefail
cd "$(dirname "$0")/.."
folder="results/${1:?name the machine}"

for sweep in cpu model skew width layout scale; do
    workdepth run "$sweep" --max-time 0.08 --no-figures --out "$folder/$sweep"
done
workdepth run real --width 32 --max-time 0.08 --no-figures --out "$folder/real"
python plots/regenerate.py
