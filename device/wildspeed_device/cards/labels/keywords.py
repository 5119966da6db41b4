"""Keywords as photo managers save them, and the species among them."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from PIL import ImageFile, IptcImagePlugin

from wildspeed.exif.tags import PILLOW_ERRORS
from wildspeed.records import Label
from wildspeed.tables.formats import LABEL_JOINT, reason_named

_LISTS = {
    "{http://purl.org/dc/elements/1.1/}subject": "|",
    "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject": "|",
    "{http://www.digikam.org/ns/1.0/}TagsList": "/",
}
_IPTC_KEYWORDS = (2, 25)
SPECIES_TAGS = frozenset(
    {"species", "taxon", "animal", "animals", "specie", "especie", "especies", "espécie"}
    | {"espèce", "espece", "art", "arten", "tierart", "soort", "laji", "gatunek", "вид", "物种"}
)
MAX_LABEL_CHARACTERS = 200


@lru_cache(maxsize=256)
def xmp_keywords(packet: bytes) -> tuple[str, ...]:
    """An XMP packet's keywords, with levels joined by `|`, as in `Species|Fox`."""
    if b"ubject" not in packet and b"TagsList" not in packet:
        return ()
    from defusedxml import ElementTree

    try:
        root = ElementTree.fromstring(packet.rstrip(b"\0 \r\n"))
    except (ElementTree.ParseError, ValueError, LookupError):
        return ()
    return tuple(
        item.text.replace(separator, "|")
        for name, separator in _LISTS.items()
        for item in root.iterfind(f".//{name}/*/*")
        if item.text
    )


def iptc_keywords(image: ImageFile.ImageFile) -> tuple[str, ...]:
    try:
        found = (IptcImagePlugin.getiptcinfo(image) or {}).get(_IPTC_KEYWORDS) or []
    except PILLOW_ERRORS:
        return ()
    return tuple(map(_iptc_text, [found] if isinstance(found, bytes) else found))


def _iptc_text(keyword: bytes) -> str:
    # IPTC's character set is optional, and older tools write Latin-1.
    try:
        return keyword.decode()
    except UnicodeDecodeError:
        return keyword.decode("latin-1")


def make_label(
    names: Iterable[str], source: str, confidence: float | None = None, scientific_name: str = ""
) -> Label | None:
    """One label for all of a picture's species, as we cannot tell which animal is which."""
    tidy = sorted(filter(None, {" ".join(name.replace("\0", "").split()) for name in names}))
    if not tidy:
        return None
    return Label(
        species=LABEL_JOINT.join(tidy)[:MAX_LABEL_CHARACTERS],
        source=source,
        confidence=confidence,
        scientific_name=scientific_name[:MAX_LABEL_CHARACTERS] or None if len(tidy) == 1 else None,
    )


def keyword_labels(
    tagged: Iterable[tuple[str, ...]], species_tag: str | None
) -> dict[tuple[str, ...], Label | None]:
    """The label of each set of keywords on a card; None where the species cannot be picked out."""
    sets = set(filter(None, tagged))
    parents = {species_tag.casefold()} if species_tag else SPECIES_TAGS
    below = {keywords: _below(keywords, parents) for keywords in sets}
    if species_tag or any(below.values()):
        return {keywords: make_label(names, "keywords") for keywords, names in below.items()}
    leaves = {keywords: _leaves(keywords) for keywords in sets}
    # A word on every tagged picture, beside others that vary, names the site or the survey.
    uses = Counter(word for words in leaves.values() for word in words)
    everywhere = {word for word, count in uses.items() if count == len(sets)}
    picked = {keywords: words - everywhere or words for keywords, words in leaves.items()}
    return {
        keywords: make_label(words, "keywords") if len(words) == 1 else None
        for keywords, words in picked.items()
    }


def names_people(keywords: tuple[str, ...]) -> bool:
    """Whether any level of any keyword is a word for a person, under whichever tag."""
    levels = (level for keyword in keywords for level in keyword.replace(":", "|").split("|"))
    return "person" in map(reason_named, levels)


def _below(keywords: tuple[str, ...], parents: Iterable[str]) -> set[str]:
    paths = [keyword.replace(":", "|").split("|") for keyword in keywords]
    branches = {level for path in paths for level in path[:-1]}
    return {
        path[-1]
        for path in paths
        if path[-1] not in branches
        and any(level.strip().casefold() in parents for level in path[:-1])
    }


def _leaves(keywords: tuple[str, ...]) -> set[str]:
    paths = [keyword.split("|") for keyword in keywords]
    branches = {level for path in paths for level in path[:-1]}
    return {path[-1] for path in paths if not path[-1].strip().isdigit()} - branches
