#!/usr/bin/env bash
# Measure the published tables into results/NAME/, and draw their figures: results/measure.sh NAME
# It needs the extras peers, metis and mpi, an idle machine, and about 45 minutes. It can be stopped
# and resumed.
set -euo pipefail
cd "$(dirname "$0")/.."
folder="results/${1:?name the machine}"

measure() {
    workdepth run "$@" --no-figures --out "$folder/${table:-$1}"
}

workdepth calibrate
measure training
for sweep in tracking programs partitions models cpu backward minibatch width layout scale; do
    measure "$sweep" --max-time 0.08
done
workdepth calibrate  # the model is judged on the machine as it is now
measure model --max-time 0.08
workdepth calibrate
measure skew
measure real --width 32 --max-time 0.08
for ranks in 1 2; do
    mpiexec -n "$ranks" workdepth run ranks --no-figures --out "$folder/ranks"
done
# Every contestant is held to AVX2, as on a processor with nothing wider.
NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx,+avx2,+fma ATEN_CPU_CAPABILITY=avx2 \
    FBGEMM_ENABLE_INSTRUCTIONS=AVX2 MKL_ENABLE_INSTRUCTIONS=AVX2 table=avx2 \
    measure quick --graph wiki-Vote --graph musae-squirrel --graph soc-Slashdot0902 \
    --op spmm --op sddmm --op gat --width 16 --width 100 --impl workdepth --impl peers --max-time 0.08
python plots/regenerate.py
