"""Formats that DuckDB does not read by itself. Their files are made from the orders when they are first needed."""

import sys
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import xlsxwriter
from common import Job, duckdb, output_of, piped, write_flow
from python_calamine import CalamineWorkbook
from stand import Stand

from wide_jobs.shapes import ORDERS, Maker, beside_duckdb, remove_results, told_csv, typed

# The slow formats have a fifth of the orders, and of their columns those that a spreadsheet holds exactly.
PLAIN = {name: ORDERS[name] for name in ["id", "code", "name", "status", "quantity", "price"]}
SOME = f"(SELECT {', '.join(PLAIN)} FROM 'data/orders.parquet' WHERE id % 5 = 0)"
WIDTHS = dict(zip(PLAIN, [9, 37, 14, 9, 3, 8], strict=True))

TO_PARQUET = """
import pyarrow, pyarrow.parquet
pyarrow.parquet.write_table(pyarrow.table(dict(zip(names, map(list, zip(*rows))))), "result.parquet")
"""
CALAMINE = """
from python_calamine import CalamineWorkbook
names, *rows = CalamineWorkbook.from_path("data/{}").get_sheet_by_index(0).to_python()
"""
ELEMENT_TREE = f"""
from xml.etree import ElementTree
names, rows = {list(PLAIN)}, []
for _, element in ElementTree.iterparse("data/some.xml"):
    if element.tag == "row":
        rows.append([field.text for field in element])
        element.clear()
"""
XLSXWRITER = """
import pyarrow.parquet, xlsxwriter
table = pyarrow.parquet.read_table("data/some.parquet")
with xlsxwriter.Workbook("result.xlsx", {"constant_memory": True}) as book:
    sheet = book.add_worksheet()
    for number, row in enumerate([table.column_names, *zip(*table.to_pydict().values())]):
        sheet.write_row(number, 0, row)
"""


def some_rows() -> list[list[str]]:
    return [list(PLAIN), *(line.split("|") for line in duckdb(f"FROM {SOME}").split("\n"))]


def is_number(text: str) -> bool:
    return text.replace(".", "").isdigit()


def write_xlsx(path: Path) -> None:
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(some_rows()):
            sheet.write_row(number, 0, [float(text) if is_number(text) else text for text in row])


def write_ods(path: Path) -> None:
    def cell(text: str) -> str:
        value = f'"float" office:value="{text}"' if is_number(text) else '"string"'
        return f"<table:table-cell office:value-type={value}><text:p>{text}</text:p></table:table-cell>"

    spaces = " ".join(
        f'xmlns:{it}="urn:oasis:names:tc:opendocument:xmlns:{it}:1.0"' for it in ["office", "table", "text"]
    )
    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in some_rows())
    body = (
        f'<office:body><office:spreadsheet><table:table table:name="Orders">{rows}</table:table></office:spreadsheet>'
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet", zipfile.ZIP_STORED)
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f"<office:document-content {spaces}>{body}</office:body></office:document-content>"
        )


def write_xml(path: Path) -> None:
    form = "<row>" + "".join(f"<{name}>{{}}</{name}>" for name in PLAIN) + "</row>\n"
    path.write_text("<rows>\n" + "".join(form.format(*row) for row in some_rows()[1:]) + "</rows>")


def write_fixed(path: Path) -> None:
    line = " || ".join(f"rpad({name}::text, {width}, ' ')" for name, width in WIDTHS.items())
    duckdb(f"COPY (SELECT {line} FROM 'data/orders.parquet') TO '{path}' (HEADER false, QUOTE '')")


def write_zip(path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write("data/orders.csv", "orders.csv")


def by_shell(command: str) -> Callable[[Path], object]:
    return lambda path: output_of("bash", "-c", f"{command} > {path}")


def with_file(name: str, write: Callable[[Path], object], make: Maker) -> Maker:
    def make_both(stand: Stand) -> Job:
        if not Path("data", name).exists():
            write(Path("data", f"new-{name}"))
            Path("data", f"new-{name}").rename(Path("data", name))
        return make(stand)

    return make_both


def through(name: str, write: Callable[[Path], object], command: list[str], rest: str = "") -> Maker:
    """The baseline pipes the command's output to DuckDB. `rest` follows the path in the node's settings."""
    rows = told_csv("-").replace("data/-", "/dev/stdin")
    make = beside_duckdb(f"\n  it: {{type: file, path: data/{name}{rest}}}", f"FROM {rows}")

    def make_piped(stand: Stand) -> Job:
        job = make(stand)
        baseline = piped([*command, f"data/{name}"], job.baseline)
        return replace(job, baseline_title=f"{command[0]} to DuckDB", baseline=baseline)

    return with_file(name, write, make_piped)


def beside_python(name: str, write: Callable[[Path], object], title: str, script: str) -> Maker:
    make = beside_duckdb(f"\n  it: {{type: file, path: data/{name}}}", "", typed(PLAIN))
    baseline = [sys.executable, "-c", script + TO_PARQUET]
    return with_file(name, write, lambda stand: replace(make(stand), baseline_title=title, baseline=baseline))


def export_xlsx(_: Stand) -> Job:
    def checksum() -> str:
        return str(hash(str(CalamineWorkbook.from_path("result.xlsx").get_sheet_by_index(0).to_python())))

    write_flow(
        "job", "\n  it: {type: file, path: data/some.parquet}\n  out: {type: export, input: it, path: result.xlsx}"
    )
    return Job("", "job", "XlsxWriter", [sys.executable, "-c", XLSXWRITER], remove_results, checksum)


STARTS = [1 + sum(list(WIDTHS.values())[:place]) for place in range(len(WIDTHS))]
CUTS = ", ".join(
    f"trim(substr(line, {start}, {WIDTHS[name]}))::{kind} AS {name}"
    for start, (name, kind) in zip(STARTS, PLAIN.items(), strict=True)
)
LINES = told_csv("orders.fixed", {"line": "text"}).replace("header = true", "header = false")

JOBS: dict[str, Maker] = {
    "gb18030-mart": through(
        "chinese.csv",
        by_shell("iconv -f UTF-8 -t GB18030 data/orders.csv"),
        ["iconv", "-f", "GB18030", "-t", "UTF-8"],
        ", encoding: GB18030",
    ),
    "bzip2-mart": through("orders.csv.bz2", by_shell("bzip2 -c data/orders.csv"), ["bzip2", "-dc"]),
    "zip-mart": through("orders.zip", write_zip, ["unzip", "-p"], "/orders.csv"),
    "fixed-mart": with_file(
        "orders.fixed",
        write_fixed,
        beside_duckdb(
            f"\n  it: {{type: file, path: data/orders.fixed, format: fixed, widths: {WIDTHS}}}",
            f"SELECT {CUTS} FROM {LINES}",
            typed(PLAIN),
        ),
    ),
    "xml-mart": beside_python("some.xml", write_xml, "ElementTree", ELEMENT_TREE),
    "xlsx-mart": beside_python("some.xlsx", write_xlsx, "python-calamine", CALAMINE.format("some.xlsx")),
    "ods-mart": beside_python("some.ods", write_ods, "python-calamine", CALAMINE.format("some.ods")),
    "parquet-xlsx": with_file("some.parquet", lambda path: duckdb(f"COPY {SOME} TO '{path}'"), export_xlsx),
}
