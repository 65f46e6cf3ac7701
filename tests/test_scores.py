import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk
from support import rows_in, run

from nephoscope.evaluation import metrics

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
