import base64

import numpy as np
import pytest
from PIL import Image
from tests.support.crops import add, as_base64, crop, crop_json, drawing, encode, picture

from resight.client import Probe
from resight.domain.errors import InvalidInput

COLOUR = drawing(1)
GREY = COLOUR.convert("L")


def sideways():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encode(COLOUR.rotate(90, expand=True), "JPEG", exif=exif, quality=98, subsampling=0)


def hidden_under_alpha():
    shown, hidden = COLOUR.copy(), COLOUR.convert("RGBA")
    shown.paste("white", (0, 0, 32, 32))
    hidden.paste((0, 255, 0, 0), (0, 0, 32, 32))
    return encode(hidden), shown


TWINS = {
    "jpeg": (encode(COLOUR, "JPEG", quality=98, subsampling=0), COLOUR),
    "webp": (encode(COLOUR, "WEBP", lossless=True), COLOUR),
    "bmp": (encode(COLOUR, "BMP"), COLOUR),
    "tiff": (encode(COLOUR, "TIFF", compression="tiff_lzw"), COLOUR),
    "palette": (encode(COLOUR.quantize(256)), COLOUR),
    "cmyk": (encode(COLOUR.convert("CMYK"), "JPEG", quality=98), COLOUR),
    "grey": (encode(GREY), GREY.convert("RGB")),
    "16-bit png": (encode(Image.fromarray(np.asarray(GREY).astype("<u2") * 257)), GREY.convert("RGB")),
    "16-bit tiff": (
        encode(Image.fromarray(np.asarray(GREY).astype(">u2") * 257), "TIFF"),
        GREY.convert("RGB"),
    ),
    "alpha": hidden_under_alpha(),
    "sideways": (sideways(), COLOUR),
}


def test_each_kind_of_image_gives_the_result_of_its_plain_twin(client):
    for kind, (data, twin) in TWINS.items():
        [added] = client.add([crop(1, kind, image=data)])

        [match] = client.query(Probe(image=encode(twin)), cameras=[kind], metric="visual").matches

        assert match.visual_score > 0.999, kind
        assert client.image(added.id) == data


def test_base64_may_have_line_breaks_or_a_data_prefix(client):
    texts = [
        as_base64(picture(1)),
        base64.encodebytes(picture(1)).decode(),
        f"data:image/png;base64,{as_base64(picture(1))}",
    ]

    replies = client.http.post(
        "/gallery", json={"crops": [crop_json(1, image=text) for text in texts]}
    ).json()

    assert [added["status"] for added in replies["crops"]] == ["created", "duplicate", "duplicate"]


def test_a_48_megapixel_photo_works_as_a_probe(client):
    ids = add(client, range(5))
    photo = encode(drawing(3).resize((6000, 8000), Image.Resampling.NEAREST), "JPEG")

    found = client.http.post("/query", files={"image": photo}).json()

    assert found["matches"][0]["crop_id"] == ids[3]


def test_heic_is_named_in_the_refusal(client):
    with pytest.raises(InvalidInput, match="HEIC"):
        client.add([crop(1, image=b"\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic")])


def test_floating_point_pixels_are_refused_instead_of_clipped(client):
    with pytest.raises(InvalidInput, match="32-bit"):
        client.add([crop(1, image=encode(Image.fromarray(np.asarray(GREY, np.float32) / 255), "TIFF"))])


@pytest.mark.parametrize("camera", ["東口", "مدخل", "вход 2", "🚪", "a/b&c=d", "'; DROP TABLE crops; --"])
def test_camera_ids_may_be_in_any_script(client, camera):
    add(client, [1])
    [crop_id] = add(client, [1], camera)

    assert [(found.id, found.camera_id) for found in client.crops(camera_id=camera)] == [(crop_id, camera)]
    assert [match.crop_id for match in client.query(Probe(image=picture(1)), cameras=[camera]).matches] == [
        crop_id
    ]


def test_composed_and_decomposed_accents_are_one_camera(client):
    client.http.post(
        "/gallery",
        json={"crops": [crop_json(1, camera_id="entr\u00e9e"), crop_json(2, camera_id="entre\u0301e")]},
    )

    assert [(camera.camera_id) for camera in client.cameras()] == ["entr\u00e9e"]


def test_an_embedding_does_not_depend_on_its_batch(start):
    client = start(model="starter")
    ids = add(client, range(14))

    best = [
        client.query(Probe(image=picture(n)), metric="visual", rerank=False).matches[0] for n in (0, 7, 13)
    ]

    assert [match.crop_id for match in best] == [ids[0], ids[7], ids[13]]
    assert min(match.visual_score for match in best) > 0.999
