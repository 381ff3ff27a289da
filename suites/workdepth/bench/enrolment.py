"""Who is entered in each case, and who or what is left out."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from workdepth import extras
from workdepth.implementations.registry import PLAIN, Entrant, Implementation

from .spec import Spec


class Enrolment:
    def __init__(self, on_ranks: bool) -> None:
        self.on_ranks = on_ranks
        self.cases: dict[Spec, list[Entrant]] = defaultdict(list)
        self.absent: dict[str, set[str]] = defaultdict(set)  # by the extra that they need
        self.uncovered: dict[str, None] = {}
        self.misplaced: dict[str, None] = {}  # under mpiexec and not for it, or the reverse

    def enter(
        self,
        spec: Spec,
        chosen: list[Implementation],
        lacking: set[Implementation],
        named: Sequence[str],
    ) -> None:
        """A plug-in, or one that is named, is entered even where it will refuse the case."""
        fitting = [each for each in chosen if (each.op, each.device) == (spec.op, spec.device)]
        only_on_ranks, is_covered = all(each.on_ranks for each in fitting), False
        for each in fitting:
            is_asked_for = each.role == "plugin" or each.name in named
            if each.on_ranks != self.on_ranks:
                if is_asked_for or only_on_ranks:
                    self.misplaced[each.name] = None
            elif is_asked_for or not each.refusal(spec):
                is_covered = True
                if each in lacking:
                    self.absent[each.extra or " ".join(each.missing)].add(each.name)
                elif all(entrant.implementation is not each for entrant in self.cases[spec]):
                    self.cases[spec] += each.entrants
        if not is_covered and spec not in self.cases:
            self.uncovered[_described(spec)] = None

    def notices(self, known: list[Implementation]) -> list[str]:
        entered = {each.implementation.name for each in chain(*self.cases.values())}
        accounted_for = entered.union(self.misplaced, *self.absent.values())
        place = "does not run" if self.on_ranks else "runs only"
        return [
            *(
                f"Left out where a package is missing: {', '.join(sorted(names))}."
                f" Install it with: {extras.install_line(extra)}"
                for extra, names in self.absent.items()
            ),
            *(
                f"Not run: {each.name} is for {each.op} on {each.device},"
                " which this sweep leaves out."
                for each in known
                if each.plugin_file and each.name not in accounted_for
            ),
            *(f"Not run: {name} {place} under mpiexec." for name in self.misplaced),
            *(
                f"Not run: nothing covers {case}{' on ranks' * self.on_ranks}."
                for case in self.uncovered
            ),
        ]


def _described(spec: Spec) -> str:
    values = {axis: getattr(spec, axis) for axis in PLAIN}
    odd = (f"{axis} {value}" for axis, value in values.items() if value not in PLAIN[axis])
    return ", ".join([f"{spec.op} on {spec.device}", *odd])
