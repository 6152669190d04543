"""Pictures for the tiny model, whose head and clothes can be chosen apart."""

from tests.support.crops import crop, drawing, encode

from resight.client import Probe


def dressed(head, clothes, height=128):
    image = drawing(clothes)
    image.paste(drawing(head).crop((0, 0, 32, 16)))
    return image.resize((height // 2, height), 0)


def add_people(client, numbers, camera="lobby", height=128):
    """Each in their own clothes. Returns their ids by number."""
    crops = [crop(n, camera, image=encode(dressed(n, n, height))) for n in numbers]
    return dict(zip(numbers, (added.id for added in client.add(crops)), strict=True))


def probe(head, clothes, height=128, **fields):
    return Probe(image=encode(dressed(head, clothes, height)), **fields)


def search(client, *probes, **options):
    return client.query(*probes, mode="long_term", **options).matches
