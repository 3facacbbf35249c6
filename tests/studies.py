"""Small studies, written by dotted path."""

import vlsi_sim as vs


def study(changes=None, *, outputs=3, inputs=4, **learner):
    tables = {"chip": {"inputs": inputs, "outputs": outputs}, "learner": {"rule": "node"} | learner}
    return vs.Study.model_validate(tables).replace(changes or {})


def at_share_of_bound(study, share):
    return study.replace({"learner.eta": share * vs.predict(study).eta_max})
