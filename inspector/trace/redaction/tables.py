"""Locates the cells of CSV, tab-separated and Markdown tables in text, each with its column's name."""

import re
from collections.abc import Iterator

from inspector.trace.redaction.field_names import is_relevant_field

_HEADER = re.compile(
    r"^\|? *\"?\w[\w .()*-]{0,40}+\"?(?P<delimiter>[,;\t|])(?:[\w \"().*-]{1,42}+(?:(?P=delimiter)"
    r"|\r?$)){1,80}+\r?$",
    re.MULTILINE,
)
_CELLS = {
    delimiter: re.compile(rf"(?:\A|(?<=[{delimiter}])) *(?:\"([^\"]*)\" *|([^{delimiter}]*))")
    for delimiter in ",;\t|"
}
_JSON_END = re.compile(r'"(?:[\]}:]|, ?[0-9]*[\]}])')
_RULE = re.compile(r"[-:|+ ]*")


def find_table_cells(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and column name of each cell whose column may be private."""
    offset = 0
    while header := _HEADER.search(text, offset):
        offset, cell_pattern = header.end() + 1, _CELLS[header["delimiter"]]
        names = [(cell[1] or cell[2] or "").strip(" *\r") for cell in cell_pattern.finditer(header[0])]
        is_sentence = header["delimiter"] in ",;" and any(
            name.count(" ") > 2 or name.endswith(".") for name in names
        )
        if (
            is_sentence
            or not any(map(is_relevant_field, names))
            or (not names[-1] and header["delimiter"] != "|")
        ):
            continue
        while offset < len(text):
            end = end if (end := text.find("\n", offset)) >= 0 else len(text)
            line = text[offset:end]
            if line.count('"') % 2 or _JSON_END.search(line):  # The string that holds the table ends here.
                line = line.partition('"')[0]
            if not line or not _RULE.fullmatch(line):
                cells = list(cell_pattern.finditer(line))
                if len(cells) != len(names):
                    break
                for name, cell in zip(names, cells, strict=True):
                    group = cell.lastindex or 2
                    value = re.split(r'["\\{}]', cell[group])[0].rstrip()
                    if value and name:
                        yield offset + cell.start(group), offset + cell.start(group) + len(value), name
            offset = end + 1
