"""Messages for people at a page, who have fields and no command line."""

import re

# What the pages call each option.
FIELDS = {
    "--angle-unit": "Angles",
    "--broker": "Address that the unit dials",
    "--calibration": "Calibration",
    "--clock": "Correct the clock",
    "--column": "Column names",
    "--day-first": "Day first",
    "--end": "Fetched",
    "--fps": "Frames a second",
    "--hfov": "Field of view",
    "--month-first": "Month first",
    "--replace": "Replace",
    "--add": "Add as new",
    "--species-tag": "Keyword above the species",
    "--start": "Left",
    "--time-pattern": "Times in file names",
    "--timezone": "Time zone",
    "--clock-time": "Clock time",
    "--keep-baited": "Keep baited cameras",
    "--keep-rough-calibrations": "Keep rough calibrations",
    "--borrow": "Borrow",
    "--pool": "Pool",
    "--area": "Area",
    "--strata": "Strata",
    "--truncation": "Truncation",
    "--bins": "Bins",
    "--angle": "Angle of view",
    "--snapshot": "Snapshot interval",
    "--independence": "Independence",
    "--key": "Detection function",
    "--cosines": "Cosine terms",
    "--left": "Nearest distance",
    "--by": "Group by",
    "--min-speed": "Slowest speed",
    "--max-speed": "Fastest speed",
    "--recovery": "Recovery time",
    "--replicates": "Replicates",
    "--unlabelled": "Unlabelled passages",
}
_OPTION = r"`?(?<![\w-])(--[a-z][a-z-]*[a-z])(?: [A-Z][A-Z.=]+\b| \w+=HEADER)?`?"
_KINDS = {
    "float": "a number",
    "int": "a whole number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
    "datetime": "a date and time",
    "null": "empty",
}
_BOUNDS = {">=": "of at least", "<=": "of at most", ">": "above", "<": "below"}


def without_options(message: str) -> str:
    """Return the message with each option as its field's name, or without what only it could do."""
    message = re.sub(r"Invalid value for '(--[\w-]+)'[^:]*:", r"\1:", message)
    message = re.sub(r" \(--[^()]*\)", "", message)
    message = re.sub(_OPTION, lambda m: f"“{FIELDS[m[1]]}”" if m[1] in FIELDS else m[0], message)
    message = re.sub(rf" or {_OPTION}", "", message)
    message = re.sub(rf"[,;] or [^,.;]*?{_OPTION}[^,.;]*", "", message)
    first, *rest = re.split(r"(?<=\.) (?=[A-Z`-])", message)
    return " ".join([first, *(sentence for sentence in rest if not re.search(_OPTION, sentence))])


def describe_invalid(error: Exception) -> str:
    """Return msgspec's complaint about a request as a sentence that names the field."""
    problem, _, path = str(error).partition(" - at ")
    names = re.findall(r"\.(\w+)", path)
    field = re.sub(r"_(deg|px|m|s)$", "", names[-1]) if names else "the request"
    field = {"hfov": "field of view"}.get(field, field.replace("_", " "))
    subject = field[0].upper() + field[1:]
    if found := re.match(r"Object missing required field `(.*)`", problem):
        return f"{subject} lacks “{found[1]}”. Give it."
    if found := re.match(r"Object contains unknown field `(.*)`", problem):
        return f"{subject} has no field called “{found[1]}”. Check its spelling."
    if found := re.match(r"Expected `(\w+)` of length ([<>]=) (\d+)", problem):
        parts = "characters" if found[1] == "str" else "items"
        if found.groups()[1:] == (">=", "1"):
            return f"{subject} must not be empty."
        return f"{subject} must have {_BOUNDS[found[2]][3:]} {int(found[3]):,} {parts}."
    if found := re.match(r"Expected `(\w+)` ([<>]=?) (\S+)", problem):
        return f"{subject} must be {_KINDS[found[1]]} {_BOUNDS[found[2]]} {float(found[3]):,.12g}."
    if found := re.match(r"Expected `(.*)`, got", problem):
        kinds = [_KINDS.get(kind, kind) for kind in found[1].split(" | ")]
        return f"{subject} must be {' or '.join(kinds)}."
    if found := re.match(r"Invalid (?:enum )?value (.*)", problem):
        return f"{subject} cannot be {found[1]}."
    if "regex" in problem:
        return f"{subject} has characters that are not allowed."
    if re.search("RFC3339|timezone", problem):
        return f"{subject} must be a date and time, such as 2024-05-01T12:05:00+01:00."
    return f"{subject} is not valid: {problem}."
