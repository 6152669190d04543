"""Ways in which a database file is lost."""

PAGE = 4096


def overwrite(file, place, size=PAGE):
    with file.open("r+b") as opened:
        opened.seek(place)
        opened.write(b"\xa5" * size)


def cut_short(file):
    with file.open("r+b") as opened:
        opened.truncate(file.stat().st_size // 2)


def spoil_page_with(file, content):
    overwrite(file, file.read_bytes().index(content) // PAGE * PAGE)


WHOLE_FILE = {
    "header": lambda file: overwrite(file, 0),
    "cut short": cut_short,
    "emptied": lambda file: file.write_bytes(b""),
    "deleted": lambda file: file.unlink(),
}
