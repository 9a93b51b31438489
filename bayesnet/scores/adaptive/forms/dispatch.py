"""The one entry to all forms. It is called by address, and so is compiled only once."""

import math

from bayesnet._jit.addresses import FLOAT, FLOATS, INT, INTS, PARENTS, Convention, tuple_of
from bayesnet._jit.compiling import kernel
from bayesnet._jit.references import reference, referent
from bayesnet._utils.arrays import Parents
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.fields import own_tally, whole
from bayesnet.scores.adaptive.forms.logit import logit_fit
from bayesnet.scores.adaptive.forms.regression import regression_fit
from bayesnet.scores.adaptive.forms.table import table_fit
from bayesnet.scores.engine.packing import PackedScore

_FEWEST_HURDLED = 4  # classes


def fit_chosen_form(arrays: PackedScore, node: int, parents: Parents, count: int) -> float:
    """A family's weight in the form that FORM names, or -inf if that form does not apply."""
    packed = reference(arrays)
    form, classes = own_tally(packed)[f.FORM], whole(packed, node, f.CLASSES)
    if form <= f.ON_GIVEN:
        new = form == f.ON_LEAD or f.has_two_scales(packed, node)
        for position in range(count):
            new = new or f.has_two_scales(packed, f.member(parents, position))
        return regression_fit(packed, node, parents, count) if new and not classes else -math.inf
    if form == f.TABLE:
        return table_fit(packed, node, parents, count)
    if form == f.HURDLE:
        if classes < _FEWEST_HURDLED or not whole(packed, node, f.FLOORED):
            return -math.inf
        own_tally(packed)[f.FORM] = f.LEAVING
        leaving = logit_fit(packed, node, parents, count)
        own_tally(packed)[f.FORM] = f.ABOVE
        # Extra zeros often have nothing to do with the parents.
        return max(leaving, 0.0) + logit_fit(packed, node, parents, count)
    if form != f.MULTINOMIAL:
        applies = classes == 2 or (classes > 0 and whole(packed, node, f.ORDERED) > 0)
    else:
        applies = 2 < classes <= f.MOST_CLASSES
    return logit_fit(packed, node, parents, count) if applies else -math.inf


_PACKED = tuple_of(PackedScore, INTS, FLOATS, INTS, FLOATS, INTS)
FITTING = Convention(FLOAT, _PACKED, INT, PARENTS, INT, resolve=lambda _: fit_chosen_form)
_call = FITTING.call


@kernel
def fit_form(packed: PackedScore, node: int, parents: Parents, count: int, form: int) -> float:
    """Fit one form, and leave its terms and coefficients in the scratch arrays."""
    own = own_tally(reference(packed))
    own[f.FORM] = form
    return _call(own[f.ADDRESS], referent(reference(packed)), node, parents, count)
