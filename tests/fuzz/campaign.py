"""Gives each libFuzzer target its first inputs, and runs it. Inputs and findings stay in the build folder."""

import argparse
import bz2
import datetime
import gzip
import io
import itertools
import struct
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pyarrow.parquet
import xlwt

import servers
import workbook_bytes as books
from xls_bytes import compound_file, record, xls_stream


def xlsx_cells() -> list[bytes]:
    styles = """<s><numFmts><numFmt numFmtId="164" formatCode='[$-407][h]:mm:ss.0 "x"\\y;@'/></numFmts>
        <cellXfs><xf numFmtId="0"/><xf numFmtId="164"/><xf numFmtId="22"/><xf numFmtId="21"/></cellXfs></s>"""
    texts = "<s><si><t>a_x000D__xD83D__xDE00_</t></si><si><r><t>é</t></r><rPh><t>x</t></rPh></si></s>"
    cells = [
        '<c r="B2" t="s"><v>1</v></c><c><v>-1.2345678901234567E-5</v></c><c><v>12.5</v></c>',
        '<c s="1"><v>1.5</v></c><c s="2"><v>45000.999</v></c><c s="3"><v>0.25</v></c><c s="2"><v>60</v></c>',
        '<c t="b"><v>1</v></c><c t="e"><f>1/0</f><v>#N/A</v></c><c t="str"><f/><v>x</v></c>',
        '<c t="inlineStr"><is><t>x</t></is></c><c t="d"><v>2024-03-15T10:00:00.1234567Z</v></c>',
    ]
    sheet = '<w><sheetData><row r="2">{0}</row><row>{0}</row></sheetData><mergeCell ref="A2:B3"/></w>'
    return [f"{styles}\0{texts}\0{sheet.format(row)}".replace('<row><c r="B2"', "<row><c").encode() for row in cells]


def parquet_footer() -> list[bytes]:
    table = pyarrow.table({"l": pyarrow.array([[1]], pyarrow.list_(pyarrow.duration("s"))), "s": [{"a": 1.5}]})
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(table, buffer)  # type: ignore[no-untyped-call]
    file = buffer.getvalue()
    return [file[-8 - int.from_bytes(file[-8:-4], "little") : -8], table.schema.serialize().to_pybytes()]


def xls() -> list[bytes]:
    book = xlwt.Workbook()
    sheet = book.add_sheet("One")
    for column, value in enumerate(["é北", 1, 2, 0.1, True, xlwt.Formula("1+1")]):
        sheet.write(0, column, value)
    sheet.write_merge(1, 2, 0, 1, datetime.date(2024, 3, 15), xlwt.easyxf(num_format_str="d/m/yy"))
    buffer = io.BytesIO()
    book.save(buffer)
    label = record(0x204, struct.pack("<4H", 0, 0, 0, 2) + b"\x00a") + record(0x3C, b"\x01b\x00")
    old = xls_stream(label, record(0x42, struct.pack("<H", 936)), version=0x500)
    return [buffer.getvalue(), book.get_biff_data(), compound_file("Workbook", xls_stream(label)), old]


def xlsb() -> list[bytes]:
    cells = [(7, bytes(4)), (2, bytes([3, 1, 0, 0]), 1), (5, struct.pack("<d", 1.5), 2), (4, b"\1"), (3, b"\7")]
    rows = (
        books.xlsb_row(0, *cells)
        + books.xlsb_row(2, (6, books.wide("北")), (8, books.wide("")))
        + books.brt(12, bytes(4))
    )
    merge = books.brt(176, struct.pack("<4I", 0, 2, 0, 1))
    return [books.xlsb_styles() + books.xlsb_texts(["é"]) + books.xlsb_sheet(rows, merge)]


def ods() -> list[bytes]:
    typed = [("float", "1.5e3"), ("date", "2025-03-14T10:00:00"), ("time", "-P1DT2H3M4.5S"), ("boolean", "true")]
    text = books.ods_text('a<text:s text:c="2"/>', 'table:number-rows-spanned="2" table:number-columns-repeated="2"')
    rows = books.ods_row(*(books.ods_cell(*cell) for cell in typed), count=2) + books.ods_row(text)
    return [books.ods_content({"hidden": "", "S": rows}).encode()]


def tar() -> list[bytes]:
    archives = []
    for form in (tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w", format=form) as archive:
            member = tarfile.TarInfo("é" * 60)
            member.size = 3
            archive.addfile(member, io.BytesIO(b"abc"))
        archives.append(buffer.getvalue()[:2560])
    return [*archives, gzip.compress(archives[0]), bz2.compress(archives[0])]


def xml_records() -> list[bytes]:
    files = [
        '<r xmlns="u" xmlns:d="v"><a k="1"><b>x<d:b/>y</b><b><![CDATA[é]]></b></a><a/></r>',
        '<?xml version="1.0" encoding="GBK"?><!DOCTYPE r SYSTEM "d" [<!ENTITY e "<b/>">]><r><a k="&lt;">&e;</a></r>',
        '<r xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><a i:type="t"><b i:nil="true"/></a></r>',
    ]
    return [text.encode() for text in files]


def dates_and_numbers() -> list[bytes]:
    columns = [
        "\n1.200,50\n-7\n(1 200)\n1,5e3",
        "\n1,20,000.5\n1'200\n123456789012345678\nNaN",
        "-\n7,5 €\n€1.200-",
        "\n14.03.2025\n3/4/2025 9:30 PM\n14 Mar 2025\n2025年3月14日",
        "\n2025-03-14T10:00:00.5+01:00\n2025-03-14 10:00Z",
        "\n12:30:00\ntrue\n00000000-0000-0000-0000-00000000000a",
        "%d.%m.%y\n14.03.25\n14.03.25 18:05",
        "%Y%j %I:%M:%S.%f %p %z\n2025073 06:05:04.25 PM +0200",
    ]
    return [column.encode() for column in columns]


def text_files() -> list[bytes]:
    files = [
        'Title\n\na;"b\n""c""";\r\n1,5;é;\r\n',
        'a,b\n"5\\" x",\\N\nc\\,d,\\\n\n',
        ",2025,,2026,\nt,n,m,n,m\n,kg,,(g),\na,1,2,3,4\nb,1,2,3,4\nTotal,2,4,6,8\n\nNote,,,,\n",
        "n\n\n1\nn\n\n2\n\r",
        "\ufeffsep=|\ra| b\r1| 2",
        '[{"a": [1.5e3, null, true], "b": "\\u00e9\\""}, 2]',
        '{"x": 1, "a": {"b": [{"c": {}}], "d": []}}\n{"a": {"b": null}}\n',
    ]
    return [text.encode() for text in files]


def postgres_codec() -> list[bytes]:
    numeric = struct.pack(">7H", 3, 1, 0x4000, 2, 1, 2345, 6700)
    fields = [b"\x01", bytes(2), b"\x01[1]", bytes(8), bytes(16), numeric]
    fields += [struct.pack(">6i", 1, 0, 23, 1, 1, len(item)) + item for item in (bytes(4), numeric)]
    return [bytes([kind]) + struct.pack(">i", len(field)) + field for kind in range(22) for field in fields]


def changes_of(kinds: str, row: str) -> list[str]:
    """To the table that the targets for logs expect."""
    columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(kinds.split("|"), 1))
    changes = [f"insert into s values (1, {row})", "update s set c0 = 2", "delete from s", "truncate s"]
    return [f"create table s (c0 int primary key, {columns})", *changes, "alter table s add n int", "drop table s"]


def postgres_log() -> list[bytes]:
    kinds = "numeric(9, 2)|text[]|timestamptz|bytea|int[]"
    with servers.postgres(servers.LOGICAL) as server, psycopg.connect(server.url(), autocommit=True) as database:
        database.execute("create publication p for all tables")
        database.execute("select pg_create_logical_replication_slot('p', 'pgoutput')")
        for sql in changes_of(kinds, """-1.5, '{"a\\"b",NULL}', now(), '\\x00', '{{1},{2}}'"""):
            database.execute(sql)
        options = "'proto_version', '1', 'publication_names', 'p'"
        sql = f"select data from pg_logical_slot_get_binary_changes('p', null, null, {options})"
        messages = [b"w" + bytes(24) + data for (data,) in database.execute(sql)]
    # A relation's id is the same in all of them.
    relation = next(message[26:30] for message in messages if message[25:26] == b"R")
    messages = [message.replace(relation, struct.pack(">i", 1)) for message in messages]
    return [b"".join(bytes([len(message)]) + message for message in [*messages, b"k" + bytes(17)])]


def mysql_log() -> list[bytes]:
    document = "json_array(1.5, 1e20, -1, 70000, json_object('a', null), 'b', now(), curtime(), curdate(), x'00')"
    tables = [
        ("decimal(20, 5)|time(3)|datetime(6)|timestamp(1)|date", "-1.5, '-1:2:3.4', now(), now(), now()"),
        ("enum('a', 'b')|set('a', 'b')|bit(9)|double|binary(16)", "2, 3, 5, 0.1, 'x'"),
        ("json|year|float|varchar(300)|blob", f"{document}, 2026, 0.1, 'a', 'b'"),
    ]
    with servers.mysql([*servers.BINLOG, "binlog-checksum=NONE"]) as server, server.connect() as database:
        cursor = database.cursor()
        for sql in ["create database d", "use d"]:
            cursor.execute(sql)
        for is_compressed, table in itertools.product([0, 1], tables):
            for sql in [f"set binlog_transaction_compression = {is_compressed}", *changes_of(*table), "flush logs"]:
                cursor.execute(sql)
        return [path.read_bytes()[4:] for path in server.folder.glob("data/binlog.0*")]


def migrate_definitions() -> list[bytes]:
    return [
        b"mCREATE TABLE `t` (`a` int DEFAULT '1', `b` text AS (concat(`a`,_utf8mb4'x')), KEY `k` (`b`(3) DESC))",
        b"p(a int, b text DEFAULT 'x'::text, CHECK (((b)::text = ANY ((ARRAY['a'::varchar])::text[])) OR (a > 1.5)))",
        b"s(a integer primary key references p on delete set null, check (case when a between 1 and 2 then 1 end))",
        b"dPGDMP\x01\x10\x00\x04\x08\x01\x00" + bytes(51) + b"\x01" + bytes(78) + b"\x01\x01" + bytes(12),
    ]


def dot_env() -> list[bytes]:
    return [b"A=1\r\n# note\nexport B = 'x y' # note\nC\n", b'\xef\xbb\xbfD="a\\n\\"b\r\nc"\nE=a#b #c\n']


def named_tables() -> list[bytes]:
    return [
        b'with recursive w as (select * from a."b c") select extract(year from d) from w, only t join [u].`v` on 1',
        b"select 'from x' from (from a) -- from b\n, lateral f(1) /* join c */ where a is distinct from b",
    ]


TARGETS = (xlsx_cells, xls, dates_and_numbers, text_files, parquet_footer, postgres_codec, postgres_log, mysql_log)
MORE_TARGETS = (xlsb, ods, tar, xml_records, migrate_definitions, dot_env, named_tables)
SEEDS = {seeds.__name__: seeds for seeds in (*TARGETS, *MORE_TARGETS)}


def fuzz(build: Path, target: str, seconds: int) -> bool:
    """Prints the target's line, and returns whether it ran without a finding."""
    corpus = build / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]()):
        (corpus / f"seed-{number}").write_bytes(seed)
    options = [f"-max_total_time={seconds}", "-timeout=20", f"-artifact_prefix={build}/{target}-"]
    result = subprocess.run(
        [build / f"fuzz_{target}", *options, corpus], capture_output=True, text=True, errors="replace"
    )
    lines = result.stderr.splitlines()
    print(f"{target}:", "\n".join(lines[-1:] if result.returncode == 0 else lines[-60:]), flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--seconds", type=int, required=True, help="for each target")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("targets", nargs="+", choices=SEEDS)
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        passed = list(pool.map(lambda target: fuzz(options.build, target, options.seconds), options.targets))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
