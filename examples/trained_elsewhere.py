"""Copy a network that scikit-learn trained onto mismatched dies, and fine-tune it there."""

import sys

from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

import vlsi_sim as vs

DIES, STEPS = (2, 20) if "--quick" in sys.argv else (20, 1000)

study = vs.Study(
    chip={"inputs": 64, "hidden": [16], "outputs": 10, "bias": True},
    learner=vs.GradientDescent(eta=0.03, batch=16),
    task=vs.Task(data="digits", split_seed=0, loss="cross-entropy"),
    run=vs.Run(steps=0, dies=DIES),
).replace({"chip.layers.0.neuron.activation": "tanh"})
digits = study.task.dataset(study.chip)

net = MLPClassifier([16], activation="tanh", solver="lbfgs", alpha=0.3, tol=0.01, random_state=0)
# The network is trained on the data's own units, pixels/16. The chip's inputs are centred.
net.fit(digits.train.x + digits.centre, digits.train.y.argmax(axis=1))
x, classes = digits.test.x + digits.centre, digits.test.y.argmax(axis=1)
loss = log_loss(classes, net.predict_proba(x))
print(f"{'scikit-learn':26} accuracy {net.score(x, classes):.1%}, loss {loss:.6f}")

# With PyTorch this is model.state_dict().
weights = {f"{layer}.weight": matrix.T for layer, matrix in enumerate(net.coefs_)}
weights |= {f"{layer}.bias": bias for layer, bias in enumerate(net.intercepts_)}

ideal = study.replace({"run.initial_weights": weights})
copied = ideal.replace({"chip.synapse.offset.mismatch": 0.3})
cases = {
    "the ideal chip": ideal,
    "  fine-tuned": ideal.replace({"run.steps": STEPS}),
    "  with squared error": ideal.replace({"run.steps": STEPS, "task.loss": "squared"}),
    "mismatched dies": copied,
    "  fine-tuned on each": copied.replace({"run.steps": STEPS}),
}
for name, case in cases.items():
    result = vs.simulate(case)
    print(f"{name:26} accuracy {result.accuracy:.1%}, loss {result.residual:.6f}")
