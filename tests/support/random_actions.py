"""Random actions of a reader's, and what rule 10 demands of each."""

from pipeline.core.anatomy import Plane
from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin, Shape
from tests.support.reviewing import LOW
from worker.review import actions
from worker.review.actions import Correct, Draw, RecordPathology, Reject, SetSide
from worker.review.merging import MergeConflictError
from worker.store.edits import tracks_among

GROUPS = {"composition": Composition, "echogenicity": Echogenicity, "shape": Shape, "margin": Margin}


def any_action(rng, nodules, sop_uids):
    numbers = [number for number, reviewed in nodules.items() if reviewed.is_active] or list(nodules)
    one, other = rng.choice(numbers), rng.choice(numbers)
    view = rng.choice(sorted(tracks_among(nodules[one].nodule.views)))
    group = rng.choice(list(GROUPS))
    weighted = {
        actions.Accept(nodule=rng.choice(list(nodules))): 2,
        Reject(nodule=one): 0.5,
        actions.RejectAll(): 0.2,
        Correct(nodule=one, **{group: rng.choice(list(GROUPS[group]))}): 3,
        actions.Confirm(nodule=one): 0.5,
        actions.SetFocus(nodule=one, focus=rng.choice(list(Focus)), present=rng.random() < 0.7): 1,
        SetSide(nodule=one, side="left"): 1,
        actions.SetSize(nodule=one, dimensions_mm=(rng.randint(3, 40),)): 2,
        actions.SetPlane(nodule=one, view=view, plane=rng.choice(list(Plane))): 1,
        Draw(nodule=rng.choice([one, None]), sop_uid=rng.choice(sop_uids), outline=LOW): 1.5,
        actions.Split(nodule=one, views={view}): 4,
        RecordPathology(nodule=one, kind="cytology", bethesda=rng.randint(1, 6)): 0.4,
        actions.RetractPathology(nodule=one, kind="cytology"): 1,
    }
    return rng.choices([actions.Merge(nodule=one, into=other), *weighted], [4, *weighted.values()])[0]


def entries(reviewed):
    edits = reviewed.edits
    values = edits.descriptors.given | {"size": edits.dimensions_mm or None, "side": edits.side}
    return {name: value for name, value in values.items() if value is not None}


def do_and_answer(rng, reader, action):
    while True:
        try:
            return action, reader.do(action)
        except MergeConflictError as conflict:
            keep = action.keep | {conflict.entry: rng.choice(list(conflict.choices))}
            action = action.model_copy(update={"keep": keep})


def check_entries(action, before, after, typed):
    """`typed` holds, by nodule, what the reader last set on that very nodule."""
    if isinstance(action, Correct | actions.Confirm | actions.SetFocus | SetSide | actions.SetSize):
        was, now = entries(before[action.nodule]), entries(after[action.nodule])
        assert was.keys() <= now.keys()
        changed = {name: value for name, value in now.items() if was.get(name) != value}
        assert len(changed) <= 1 or (isinstance(action, actions.Confirm) and not changed.keys() & was.keys())
        typed.setdefault(action.nodule, {}).update(changed)
    elif isinstance(action, actions.Merge):
        both = {number: entries(before[number]) for number in (action.nodule, action.into)}
        chosen = {name: both[number][name] for name, number in action.keep.items()}
        assert entries(after[action.into]) == both[action.nodule] | both[action.into] | chosen
    for number, reviewed in after.items():
        # A merge may have overruled a value, by the reader's choice. A split brings it back.
        own = typed.get(number, {})
        assert own.keys() <= entries(reviewed).keys()
        assert reviewed.edits.unmerged or own.items() <= entries(reviewed).items()
        # Only a merge or a split, of this nodule or of one that it was merged with, moves a value.
        if not isinstance(action, actions.Merge | actions.Split) and number != getattr(
            action, "nodule", None
        ):
            assert entries(reviewed) == (entries(before[number]) if number in before else {})
        elif isinstance(action, actions.Split):
            assert entries(reviewed).keys() <= (entries(before[number]).keys() if number in before else set())
