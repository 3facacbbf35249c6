import json
from html.parser import HTMLParser

import pytest
from typer.testing import CliRunner

import vlsi_sim as vs
from tests.signoff.chips import N, study
from vlsi_sim.analysis.signoff.review import review_of, review_plan
from vlsi_sim.cli.app import app
from vlsi_sim.reporting.signoff import report_sections
from vlsi_sim.support.resources import Resources

NOISE = "chip.readout.offset.noise"
TITLES = [
    *("Yield at each corner", "Learning against theory", "Largest costs", "Time, energy and area"),
    *("The dies", "η margin", "Optimal σ", "Signal path", "What is not modelled", "Values"),
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.headings, self.text = [], [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data
        if self.tags[-1:] == ["h2"] and data.strip():
            self.headings.append(data)


@pytest.fixture
def run(tmp_path):
    study(chip__readout__offset__noise=0.01).save(tmp_path / "study.toml")
    return lambda command, *options: CliRunner().invoke(
        app, [command, str(tmp_path / "study.toml"), *map(str, options)]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "keys"),
    [
        (["yield"], {"fraction", "low", "high"}),
        (["budget"], {"sources", "rule", "interactions"}),
        (["tolerance", "--vary", NOISE, "--yield", "0.5", "--worse", "up"], {"value"}),
    ],
)
def test_json_does_not_depend_on_threads(run, tmp_path, command, keys):
    one = run(*command, "--json", "--threads", 1, "--plot", tmp_path / "plot.png")
    assert one.exit_code == 0
    assert keys <= json.loads(one.stdout).keys()
    assert one.stdout == run(*command, "--json", "--threads", 2).stdout
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        (["yield", "--yield", "0.9"], 0, "is demonstrated"),
        (["yield", "--set", "spec.error=1e-5"], 1, "0 of 40 dies"),
        (["yield", "--yield", "90"], 2, "0.95 for 95%"),
        (["budget"], 0, f"{NOISE} costs most"),
        (["budget", "--set", "learner.eta=1"], 1, "Every die diverged"),
        (["tolerance", "--vary", NOISE, "--set", "spec.error=1e-5"], 1, "No value"),
        (["tolerance", "--vary", "chip.raedout.gain.noise"], 2, "Did you mean 'readout'"),
    ],
)
def test_exit_status(run, command, status, words):
    result = run(*command)
    assert result.exit_code == status
    assert words in " ".join(result.output.split())


@pytest.mark.slow
def test_the_report_is_whole_and_self_contained(run, tmp_path):
    out = tmp_path / "review.html"
    out.write_text("mine")
    assert run("report", "--out", out).exit_code == 2
    assert out.read_text() == "mine"
    result = run("report", "--out", out, "--force", "--json", "--set", "run.dies=36")
    answer, page = json.loads(result.stdout), Page(out.read_text(encoding="utf-8"))
    assert page.headings == [f"Verdict: {answer['outcome']}", *TITLES]
    assert answer["meets_spec"]
    assert answer["verdict"] in page.text
    assert answer["budget"]["sources"][0]["path"] == NOISE
    assert page.tags.count("img") == 4
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert not {"script", "link", "iframe"} & set(page.tags)


def test_names_stay_text_and_what_does_not_apply_is_left_out(tmp_path):
    name = "<i onclick='x'>{{ 7 * 7 }}&amp;$a$"
    (tmp_path / f"{name}.toml").write_text("[chip]\n")
    chip = study(learner={"rule": "gradient", "eta": 0.1}, spec={}, run__dies=4)
    result = vs.report(chip.replace({"chip.base": str(tmp_path / f"{name}.toml")}), title=name)
    page = Page(result.html)
    assert "i" not in page.tags
    assert f"Design review: {name}" in page.text
    assert (result.outcome, result.out) == ("no specification", None)
    assert not {"The dies", "Optimal σ"} & set(page.headings)


def test_a_failing_design_gets_a_report_that_says_so():
    result = vs.report(study(learner={"rule": "gradient", "eta": 5}, run__dies=4))
    assert Page(result.html).headings[0] == "Verdict: fails"
    assert "η is above its bound" in result.verdict


@pytest.mark.parametrize("target", [None, 0.9])
def test_an_eta_above_its_bound_fails_though_every_error_is_small(target):
    learner = {"rule": "gradient", "eta": 1.1 * 2 / (N + 2)}
    review = review_of(
        review_plan(study(learner=learner, run__steps=10, spec__error=1e5), None),
        target,
        Resources(),
    )
    assert (review.die_yield.fraction, review.outcome, review.meets_spec) == (0, "fails", False)
    assert review.die_yield.die_residuals.max() < 1e5
    assert "η is above its bound" in report_sections.verdict(review)


def test_two_errors_of_one_residual_are_explained():
    chip = study(learner={"rule": "gradient", "eta": 0.02}, chip__neuron__offset__mismatch=0.1)
    review = review_of(review_plan(chip.replace({"run.dies": 10}), None), None, Resources())
    overall = dict(report_sections.key_figures(review))["residual"].partition(",")[0]
    assert review.evaluation.checks[0].sem < review.evaluation.measured.residual_sem / 2
    assert any(overall in each for each in report_sections._curves(review).paragraphs)


def test_a_report_passes_only_the_yield_that_its_dies_show():
    chip = study(learner={"rule": "gradient", "eta": 0.1})
    outcomes = [review_of(review_plan(chip, y), y, Resources()).outcome for y in (None, 0.99)]
    assert outcomes == ["passes", "undecided"]


@pytest.mark.slow
def test_without_exact_theory_the_bound_is_measured(classes):
    result = vs.report(classes.replace({"chip.neuron.activation": "sigmoid", "run.dies": 4}))
    assert result.eta_max == result.stability.eta_max
    assert "the bound was measured" in result.html


@pytest.mark.slow
@pytest.mark.parametrize("target", [None, 0.9])
def test_a_single_die_is_spoken_of_in_the_singular(classes, target):
    single = classes.replace({"run.dies": 1})
    html = vs.report(single, target_yield=target).html
    assert "1 die from seed" in html
    assert " 1 dies" not in html
