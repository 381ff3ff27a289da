"""`python -m workdepth.figures.models DIR` prints a run's exponents as a Markdown table."""

import sys

from workdepth.errors import UsageError
from workdepth.figures.series import dressed
from workdepth.results.store import read_run

from .scaling import SCANS, slopes

try:
    table = slopes(dressed(read_run(sys.argv[1] if len(sys.argv) == 2 else sys.exit(__doc__))))
except UsageError as error:
    sys.exit(str(error))

print("Each cell is measured / counted / published.\n")
print(f"| model | {' | '.join(SCANS)} |\n|{' --- |' * (1 + len(SCANS))}")
for op, own in table.groupby("op", sort=False):
    cells = {
        row["along"]: "{time_s:z.2f} / {counted_work:z.2f} / {published_work:z.2f}".format_map(row)
        for row in own.to_dict("records")
    }
    print(f"| `{op}` | {' | '.join(cells.get(symbol, '') for symbol in SCANS)} |")
