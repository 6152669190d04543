import pytest

from resight.domain.errors import InvalidInput
from resight.evaluation.layouts import MARKET_START_SECONDS, load_dataset
from resight.evaluation.protocols import make_trial, protocols_of


def lay_out(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def answers(trial):
    """Each query's file name, with the names of its right answers."""
    return {
        probe.path.name: [
            s.path.name for s, right in zip(trial.gallery, trial.judge(probe)[0], strict=True) if right
        ]
        for probe in trial.query
    }


def test_market_times_run_on_across_sequences_and_junk_is_left_out(tmp_path):
    names = ["0001_c2s3_000025_00.jpg.jpg", "-1_c1s1_000001_00.jpg", "Thumbs.db", "._0001.jpg"]
    lay_out(tmp_path / "Market", "query/0001_c1s1_000050_00.jpg", *(f"bounding_box_test/{n}" for n in names))

    dataset = load_dataset(tmp_path)

    assert [
        (s.person, s.camera, s.seconds - MARKET_START_SECONDS) for s in dataset.query + dataset.gallery
    ] == [
        (1, "1", 2),
        (1, "2", pytest.approx((163691 + 164677 + 25) / 25)),
    ]
    with pytest.raises(InvalidInput, match="no clothes-change protocol"):
        make_trial(dataset, "clothes-change")


@pytest.mark.parametrize("given", [".", "detected"])
def test_cuhk03_asks_for_the_first_slot_in_the_other_camera(tmp_path, given):
    lay_out(
        tmp_path / "detected", *(f"train/0003_{slot}.jpg" for slot in ("00", "01", "05")), "val/0003_06.jpg"
    )

    assert answers(make_trial(load_dataset(tmp_path / given))) == {"0003_00.jpg": ["0003_05.jpg"]}


@pytest.fixture
def prcc(tmp_path):
    test = [
        f"test/{camera}/00{person}/{camera}{person}{n}.jpg"
        for camera in "ABC"
        for person in (1, 2)
        for n in range(3)
    ]
    return load_dataset(lay_out(tmp_path / "rgb", "train/092/C_cropped_rgb001.jpg", *test).parent)


@pytest.mark.parametrize(("protocol", "camera"), [("same-clothes", "B"), ("clothes-change", "C")])
def test_prcc_searches_camera_a(prcc, protocol, camera):
    found = answers(make_trial(prcc, protocol))

    assert [(s.person, s.outfit) for s in prcc.train] == [(92, "second")]
    assert {name[0] for name in found} == {camera}
    assert found[f"{camera}20.jpg"] == ["A20.jpg", "A21.jpg", "A22.jpg"]


def test_the_papers_prcc_split_asks_twice_for_each_person_and_camera(prcc):
    trial = make_trial(prcc, "prcc-paper")

    assert sorted(s.path.name[:2] for s in trial.query) == sorted(["A1", "A2", "B1", "B2", "C1", "C2"] * 2)
    assert len(trial.gallery) == 6 and not set(trial.query) & set(trial.gallery)
    assert trial == make_trial(prcc, "prcc-paper")


def test_ltcc_protocols_follow_the_outfit(tmp_path):
    same, changed, same_camera = "001_1_c2_01.png", "001_2_c11_02.png", "001_2_c1_03.png"
    lay_out(tmp_path, "query/001_1_c1_00.png", *(f"test/{name}" for name in (same, changed, same_camera)))
    dataset = load_dataset(tmp_path)

    assert {
        name: answers(make_trial(dataset, name))["001_1_c1_00.png"] for name in protocols_of(dataset)
    } == {
        "standard": [same, changed],
        "same-clothes": [same],
        "clothes-change": [changed],
    }


def test_vc_clothes_protocols_follow_the_camera(tmp_path):
    gallery = ["0001-01-01-01.jpg", "0001-02-01-01.jpg", "0001_04_02_01.jpg"]
    dataset = load_dataset(lay_out(tmp_path, "query/0001-03-01-01.jpg", *(f"gallery/{n}" for n in gallery)))

    assert answers(make_trial(dataset, "same-clothes")) == {"0001-03-01-01.jpg": [gallery[1]]}
    assert answers(make_trial(dataset, "clothes-change")) == {"0001-03-01-01.jpg": [gallery[2]]}


def test_a_labelled_manifest_is_a_data_set(tmp_path):
    lay_out(tmp_path, "a.jpg", "b.jpg", "c.jpg", "d.jpg")
    (tmp_path / "site.csv").write_text(
        "image,camera_id,person_id,split\na.jpg,1,x,Query\nb.jpg,2,x,gallery\nc.jpg,2,y,gallery\nd.jpg,1,z,\n"
    )

    dataset = load_dataset(tmp_path / "site.csv")

    assert answers(make_trial(dataset)) == {"a.jpg": ["b.jpg"]}
    assert [sample.path.name for sample in dataset.train] == ["d.jpg"]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["crops/a.jpg"], "CSV manifest"),
        (["query/holiday.jpg", "test/001_1_c2_01.png"], "holiday.jpg is not named"),
        (["a/query/x", "a/test/x", "b/query/x", "b/gallery/x"], "several data sets"),
    ],
)
def test_an_unknown_folder_is_refused_with_the_cause(tmp_path, names, cause):
    with pytest.raises(InvalidInput, match=cause):
        load_dataset(lay_out(tmp_path, *names))
