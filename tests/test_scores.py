import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sk
from support import rows_in, run

from nephoscope.cli.evaluate import _interval
from nephoscope.evaluation import metrics
from nephoscope.evaluation.scores import _measure

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")


def answers(classes):
    return st.lists(st.tuples(*[st.integers(0, classes - 1)] * 2), min_size=4).map(np.transpose)


@given(answers(4))
def test_type_scores_match_scikit_learn(pairs):
    present = np.unique(pairs[0])
    found = metrics.type_scores(sk.confusion_matrix(*pairs, labels=range(4)) * 1.0)
    expected = sk.precision_recall_fscore_support(
        *pairs, labels=present, average="macro", zero_division=0
    )
    assert [found[name] for name in ("precision", "recall", "f1")] == pytest.approx(expected[:3])
    assert found["top1"] == pytest.approx(sk.accuracy_score(*pairs))
    each = [sk.accuracy_score(*(pairs == kind)) for kind in present]
    assert found["one_vs_rest_accuracy"] == pytest.approx(np.mean(each))
    if len(present) > 1:
        each = [sk.recall_score(*(pairs != kind)) for kind in present]
        assert found["specificity"] == pytest.approx(np.mean(each))


@given(answers(3))
def test_mask_scores_match_scikit_learn(pairs):
    pairs = np.column_stack([pairs, [[1, 2], [1, 1]]])
    found = metrics.mask_scores(sk.confusion_matrix(*pairs, labels=range(3)) * 1.0)
    sky, both = pairs[:, pairs[0] > 0], {"labels": [1, 2], "average": "macro"}
    assert found["pixel_accuracy"] == pytest.approx(sk.accuracy_score(*sky))
    assert found["miou"] == pytest.approx(sk.jaccard_score(*sky, **both))
    assert found["mpa"] == pytest.approx(sk.recall_score(*sky, **both))
    assert found["paper_miou"] == pytest.approx(sk.jaccard_score(*(pairs == 2), average="macro"))


def test_calibration_error_is_the_weighted_gap():
    bins = np.array([[10, 5, 6.0], [30, 30, 27.0]])
    assert metrics.calibration_scores(bins)["calibration_error"] == pytest.approx(0.1)


def test_evaluate_scores_what_analyze_reports(dataset, tmp_path):
    printed = run("evaluate", dataset, "-o", tmp_path).out
    scores, frames = (
        json.loads((tmp_path / "scores.json").read_text()),
        rows_in(tmp_path / "frames.csv"),
    )
    rows = run("analyze", *(dataset / each["image"] for each in frames)).rows
    assert [row["cloud_cover"] for row in rows] == [each["cloud_cover"] for each in frames]
    errors = [abs(float(each["cloud_cover"]) - float(each["true_cover"])) for each in frames]
    assert (scores["split"], scores["frames"]) == ("test", 6)
    assert scores["mask"]["cover_error"] == pytest.approx(np.mean(errors))
    low, high = scores["mask"]["intervals"]["pixel_accuracy"]
    assert low <= scores["mask"]["pixel_accuracy"] <= high
    assert f"{100 * scores['mask']['miou']:.1f}" in printed
    assert {"confusion.png", "worst-masks.jpg"} <= {path.name for path in tmp_path.iterdir()}


def test_a_models_own_training_images_are_left_out(dataset, types_only):
    ran = run("evaluate", dataset, "--model", types_only, "--split", "unseen", "--json")
    scores = json.loads(ran.out)
    assert (scores["frames"], scores["left_out_as_seen"], scores["mask"]) == (6, 30, None)
    assert scores["type"]["top1"] == 1


def test_a_set_without_test_images_points_to_val_and_never_to_train(dataset, types_only, tmp_path):
    manifest = shutil.copytree(dataset, tmp_path / "set") / "manifest.csv"
    lines = manifest.read_text().splitlines(keepends=True)
    manifest.write_text("".join(each for each in lines if ",test" not in each))
    command = "evaluate", manifest.parent, "--model", types_only
    for split in ((), ("--split", "test"), ("--split", "unseen")):
        told = " ".join(run(*command, *split, status=2).err.split())
        assert "Use --split val" in told and "--split all" not in told and "unseen" not in told
    assert "so flatter it: 3" in run(*command, "--split", "val").err


def intervals(formula, groups):
    section = {"intervals": {}}
    _measure(section, formula, list(enumerate(np.array(groups, float))))
    return section["intervals"]


def test_six_frames_all_right_claim_no_certainty(dataset, types_only):
    printed = run("evaluate", dataset, "--model", types_only).out
    assert "61.0 to 100.0" in printed and "100.0 to 100.0" not in printed


@pytest.mark.parametrize("groups", [3, 6, 200])
@pytest.mark.parametrize("right", [0, 1])
def test_groups_that_all_agree_get_wilsons_interval(groups, right):
    found = intervals(metrics.type_scores, [[[9 * right, 9 - 9 * right], [0, 0]]] * groups)
    wilson = binomtest(right * groups, groups).proportion_ci(method="wilson")
    assert found["top1"] == pytest.approx(list(wilson), abs=1e-6)


def test_only_groups_that_bear_on_a_score_narrow_its_interval():
    found = intervals(metrics.mask_scores, [np.eye(3), *[np.diag([0, 1, 1])] * 5])
    assert found["no_sky_recall"] == pytest.approx([0.2065, 1], abs=1e-4)
    assert found["miou"] == pytest.approx([0.6097, 1], abs=1e-4)
    bias = intervals(metrics.cover_scores, [[1, 0, 0]] * 6)["cover_bias"]
    assert bias == pytest.approx([-0.3903, 0.3903], abs=1e-4)


def test_groups_that_differ_keep_the_bootstraps_interval():
    right, wrong = [[1, 0], [0, 0]], [[0, 1], [0, 0]]
    assert intervals(metrics.type_scores, [right] * 5 + [wrong])["top1"] == [0.5, 1]


def test_a_narrow_interval_is_not_rounded_to_a_point():
    assert _interval(0.9996, 0.9999) == "99.9 to 100.0"
    assert _interval(-0.0001, 0.0001) == "-0.1 to 0.1"
    assert _interval(0.8126, 0.9044) == "81.3 to 90.4"
