import pytest
import torch
import torch.nn.functional as F

from models.saliency import salient_regions
from models.segmenter import SamSegmenter
from sim.data.render.rendered import rendered_subject
from sim.data.views import stack_views


@pytest.fixture(scope="module")
def segmenter():
    return SamSegmenter()


def assert_cover_tightly(masks, truth):
    assert (masks.shape, masks.dtype) == (truth.shape, torch.bool)
    area = truth.sum((1, 2))
    assert ((masks & truth).sum((1, 2)) >= 0.98 * area).all()
    assert (masks.sum((1, 2)) <= 1.6 * area).all()


def test_objects_are_covered_and_empty_pictures_are_not(segmenter):
    images, truth = stack_views([rendered_subject("calibration", index, views=1).views[0] for index in (0, 1)])
    empty = torch.stack([torch.zeros(3, 128, 128), torch.rand(3, 128, 128, generator=torch.Generator().manual_seed(0))])
    masks = segmenter.segment(torch.cat([empty, images]))
    assert not masks[:2].any()
    assert_cover_tightly(masks[2:], truth)


def test_an_object_off_the_centre_of_a_wide_picture_is_covered(segmenter):
    images, truth = stack_views([rendered_subject("calibration", 0, views=1).views[0]])
    assert_cover_tightly(segmenter.segment(F.pad(images, (101, 0, 0, 0), "replicate")), F.pad(truth, (101, 0)))


@pytest.mark.parametrize(("attention_on_second", "regions"), [(0.8, 2), (0.2, 1)])
def test_a_second_object_is_kept_if_it_rivals_the_first(attention_on_second, regions):
    labels = torch.zeros(16, 16, dtype=torch.long)
    labels[2:6, 2:6], labels[9:13, 9:13] = 1, 2
    found = salient_regions(torch.eye(3)[labels.flatten()], torch.tensor([0.01, 1, attention_on_second])[labels])
    assert [region.core.tolist() for region in found] == [(labels == n + 1).tolist() for n in range(regions)]


@pytest.mark.parametrize("setting", [{"size": 500}, {"size": 16}, {"margin": -0.1}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        SamSegmenter(**setting)
