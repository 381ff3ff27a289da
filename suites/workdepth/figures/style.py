"""How things look: the page, and one colour and marker for each implementation.

Our kernels take the bright colours of Okabe and Ito's palette for colour-blind readers, and the
peers stay muted. Implementations of one colour differ in marker, so none depends on hue alone.
"""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any
from zlib import crc32

from matplotlib import style

Pen = dict[str, Any]  # the arguments of `Axes.plot` that say how a line or marker is drawn

INK, FAINT = "#222222", "#e6e6e6"
FONT_SIZE = 7
_SETTINGS = {
    "text.parse_math": False,  # a graph may be called $x$
    "font.size": FONT_SIZE,
    "axes.titlesize": FONT_SIZE,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.xmargin": 0.07,
    "axes.ymargin": 0.07,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "lines.linewidth": 0.9,
    "legend.frameon": False,
    "legend.columnspacing": 1,
    "legend.handletextpad": 0.5,
    "savefig.dpi": 180,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    **{f"{axis}tick.labelsize": 6.5 for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
}


@contextmanager
def house_style() -> Iterator[None]:
    """Our settings over matplotlib's defaults, whatever the user's own are."""
    with style.context(_SETTINGS, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the report has the name in full
        yield


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str
    size: float = 4
    layer: float = 2
    fill: str = "full"

    @property
    def pen(self) -> Pen:
        return {
            "color": self.colour,
            "marker": self.marker,
            "markersize": self.size,
            "markeredgewidth": 1.1 if self.fill == "none" else 0.5,
            "fillstyle": self.fill,
            "zorder": self.layer,
            "linestyle": "none",
        }


_SLATE, _DUSK, _SAND, _MOSS, _GREY = "#93a3bd", "#4d5b7c", "#ab9675", "#6f8a80", "#555555"
_KNOWN = {
    # The default choice is one of the schedules again, so it is a ring round that one's marker.
    "workdepth": Look("#d55e00", "o", 7.5, 5, fill="none"),
    "workdepth-rows": Look("#0072b2", "s", 3.8, 4),
    "workdepth-cut": Look("#e69f00", "o", 3.8, 4.1),
    "workdepth-atomic": Look("#009e73", "^", 4.4, 3),
    "workdepth-ell": Look("#cc79a7", "D", 3.6, 3),
    "workdepth-mapreduce": Look("#000000", "s", 3.8, 3),
    "workdepth-pregel": Look("#0072b2", "^", 4.4, 3),
    "workdepth-powergraph": Look("#e69f00", "D", 3.6, 3),
    "workdepth-graphlab-vertex": Look("#56b4e9", "o", 3.8, 3),
    "workdepth-graphlab-edge": Look("#009e73", "v", 4.4, 3),
    "workdepth-graphlab-full": Look("#cc79a7", "P", 4.4, 3),
    "workdepth-graphlab-priority": Look("#332288", "*", 5.5, 3),
    "mkl": Look(_GREY, "P"),
    "cusparse": Look(_GREY, "p"),
    "cusparse-coo": Look(_GREY, "D"),
    "cusparse-staged": Look(_GREY, "X"),
    "numba-textbook": Look(_MOSS, "v"),
    "scipy": Look(_SAND, "v"),
    "numpy": Look(_SAND, "d"),
    "cupy": Look(_SAND, "h"),
    "pyg": Look(_MOSS, "*", 5.5),
    "pyg-compiled": Look(_MOSS, "p"),
    "torch-sparse": Look(_SLATE, "<"),
    "torch-reduce": Look(_DUSK, ">"),
    "torch-embedding-bag": Look(_DUSK, "X"),
    "torch-scatter": Look(_SLATE, "d"),
    "torch-index-add": Look(_DUSK, "p"),
    "torch-segment": Look(_SLATE, "*", 5.5),
    "torch-sampled": Look(_SLATE, "h"),
    "torch-gather": Look(_DUSK, "v"),
    "torch-staged": Look(_SLATE, "P"),
    "torch-embedding-bag-autograd": Look(_DUSK, "P"),
    "torch-embedding-bag-by-hand": Look(_DUSK, "^"),
    "torch-reduce-autograd": Look(_DUSK, "<"),
    "torch-sampled-by-hand": Look(_SLATE, "o"),
    "torch-scatter-autograd": Look(_SLATE, "D", 3.6),
    "torch-sparse-by-hand": Look(_SLATE, ">"),
    "torch-staged-by-hand": Look(_SLATE, "X"),
    "torch-dense": Look(_DUSK, "s"),
    "torch-dense-compiled": Look(_DUSK, "D", 3.6),
    "numpy-dense": Look(_SAND, "s"),
    "pyg-csr": Look(_MOSS, "s"),
    "pyg-edge-index": Look(_MOSS, "d"),
    "pyg-matmul": Look(_MOSS, "^"),
    "pyg-matmul-compiled": Look(_MOSS, "h"),
    "igraph": Look(_GREY, "h"),
}
_SPARE = [
    Look(colour, marker, 4.6, 3.5)
    for marker, colour in product("v<>pPX*hd", ["#000000", "#56b4e9", "#332288", "#882255"])
]


def looks(names: Iterable[str]) -> dict[str, Look]:
    """A look for each name. A stranger's follows from its name, unless another has that one."""
    chosen = dict(_KNOWN)
    for name in sorted(set(names) - _KNOWN.keys()):
        first = crc32(name.encode()) % len(_SPARE)
        free = (look for look in _SPARE[first:] + _SPARE[:first] if look not in chosen.values())
        chosen[name] = next(free, _SPARE[first])
    return chosen
