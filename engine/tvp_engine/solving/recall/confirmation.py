"""Which stored program a form has, and whether reviews have confirmed it."""

from dataclasses import dataclass

from tvp_engine.programs.runner import Runner
from tvp_engine.questions.declined import Declined
from tvp_engine.questions.form import Question, understand
from tvp_engine.questions.kinds import Kind
from tvp_engine.solving.recall.behaviour import Behaviour, alike, behaviour
from tvp_engine.solving.recall.swap import Swapped, swapped
from tvp_engine.store.library import LibraryStore
from tvp_engine.store.reviews import Objection, Stored

LEAST_KINDS = 3


@dataclass(frozen=True)
class Candidate:
    stored: Stored
    swap: Swapped
    behaviour: Behaviour


def program_for(library: LibraryStore, runner: Runner, asked: Question, *, must_be_confirmed: bool) -> Candidate:
    """Of those that compute what most reviewed examples do, the shortest. Raises `Declined`."""
    candidates, objections = [], library.reviews.objections(asked.form)
    behaviours: dict[Swapped, Behaviour | None] = {}
    for stored in library.reviews.examples_of(asked.form):
        if (swap := swapped(stored.example, asked)) and swap not in behaviours:
            behaviours[swap] = behaviour(runner, library.tools, stored.example, swap, asked)
        if swap and (found := behaviours[swap]):
            if len(set(found)) > 1:
                candidates.append(Candidate(stored, swap, found))
        elif stored.reviewed is not None and stored.example.trace:
            # Its model saw reason to measure in another way, which cannot be compared.
            objections.append(Objection(stored.example.question, stored.reviewed))
    reviewed = [each for each in candidates if each.stored.reviewed is not None]
    if must_be_confirmed:
        _check_confirmed(asked, reviewed, objections)
    if not candidates:
        raise Declined("not_confirmed", f"No stored program gives the {asked.form}")
    offered = reviewed or candidates
    backing = {
        found: sum(alike(found, each.behaviour) for each in offered) for found in {each.behaviour for each in offered}
    }
    return min(offered, key=lambda each: (-backing[each.behaviour], len(each.swap.program)))


def _check_confirmed(asked: Question, reviewed: list[Candidate], objections: list[Objection]) -> None:
    """A rival program stands for as long as it is kept. An objection may have been to a bad box, so it is answered by
    confirming the program afresh, and for the kinds that it was about, on those kinds."""
    if not all(alike(each.behaviour, reviewed[0].behaviour) for each in reviewed):
        raise Declined("disputed", "Reviews have accepted programs that disagree for questions of this form")

    def confirmed_after(heard: list[Objection]) -> set[frozenset[Kind]]:
        latest = max((each.created for each in heard), default=-1)
        return {_kinds(each.stored.example.question) for each in reviewed if (each.stored.reviewed or 0) > latest}

    confirmed = confirmed_after(objections)
    count = min(len(confirmed), len(frozenset().union(*confirmed)))
    if count < LEAST_KINDS:
        since = " since one was found wrong" if objections else ""
        raise Declined(
            "disputed" if objections else "not_confirmed",
            f"Answers of this form are not yet confirmed: reviews have accepted them on {count} of the "
            f"{LEAST_KINDS} kinds of object needed{since}",
        )
    kinds = frozenset(thing.kind for thing in asked.things)
    own = [each for each in objections if _kinds(each.question) == kinds]
    if own and kinds not in confirmed_after(own):
        raise Declined("disputed", "An answer of this form about such an object was found wrong, and none right since")


def _kinds(question: str) -> frozenset[Kind]:
    return frozenset(thing.kind for thing in understand(question).things)
