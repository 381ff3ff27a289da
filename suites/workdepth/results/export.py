"""Write a results table in the formats that papers and notebooks want."""

from pathlib import Path

import pandas as pd

from workdepth.errors import UsageError

from .ranking import contenders, labels, precision_marks, varying
from .schema import CASE

_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
)


def export(table: pd.DataFrame, path: Path) -> None:
    if path.suffix == ".parquet":
        table.to_parquet(path, index=False)
    elif path.suffix == ".tex":
        path.write_text(
            "\n".join(latex(rows) for _, rows in table.groupby(["device", "op"])), "utf-8"
        )
    else:
        raise UsageError(f"{path}: the name must end in .parquet or .tex")


def latex(table: pd.DataFrame) -> str:
    """One operation's median times in milliseconds, with each case's fastest in bold."""
    fastest = table.index.isin(contenders(table).drop_duplicates(list(CASE)).index)
    times = (table["time_s"] * 1e3).map(lambda ms: f"{ms:.0f}" if ms >= 100 else f"{ms:#.3g}")
    cells = times.where(~fastest, r"\textbf{" + times + "}")
    cells = cells.where(table["status"] == "ok", table["status"].str.replace("_", " "))
    case = list(dict.fromkeys(["graph", *varying(table)]))
    text = (
        table[case]
        .assign(label=labels(table) + precision_marks(table))
        .map(_escaped)
        .rename(columns=_escaped)
    )
    wide = text.assign(cell=cells).pivot_table(
        "cell", list(map(_escaped, case)), "label", "first", "--", sort=False
    )
    title = f"% {table['op'].iloc[0]} on {table['device'].iloc[0]}: median ms. Needs booktabs.\n"
    columns = "l" * len(case) + "r" * wide.shape[1]
    return title + wide.reset_index().style.hide().to_latex(hrules=True, column_format=columns)


def _escaped(value: object) -> str:
    return str(value).translate(_LATEX_ESCAPES)
