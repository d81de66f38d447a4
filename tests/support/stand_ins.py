"""For products that cannot be had here. Each takes the requests that its vendor documents, refuses those that the
vendor rules out, and has PostgreSQL or MySQL carry them out."""

import base64
import contextlib
import hashlib
import hmac
import http.server
import json
import re
import socket
import socketserver
import struct
import threading
import urllib.error
import urllib.request
import uuid

import psycopg
import pyarrow.fs
import pyarrow.parquet

from warehouse_servers import ACCESS_KEY, SECRET_KEY

NAME = r'(?:"(?:[^"]|"")*"\.?)+'
OTHERS_PAGING = [r"\bLIMIT \d", r"\bFETCH FIRST", r"\bTOP \d"]
SCHEMA = "SELECT current_schema()"
TOP = (r"SELECT TOP (\d+) ((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)", r"SELECT \2 LIMIT \1")
STAGE_BY_INTO = (r"(?s)SELECT (.*?) INTO (\S+) FROM", r"CREATE TABLE \2 AS SELECT \1 FROM")
ADD_IN_BRACKETS = (r"^(ALTER TABLE \S+ ADD) \((.*)\)$", r"\1 \2")
RENAME_TABLE = (rf"^RENAME TABLE ({NAME}) TO", r"ALTER TABLE \1 RENAME TO")
TYPES = [(r"\b(N?CLOB)\b", "text"), (r"\b(LONG)?BLOB\b|VARBINARY\(\w+\)", "bytea"), (r"\bTINYINT\b", "smallint")]
TYPES += [(r"\b(BINARY_DOUBLE|DOUBLE)\b(?! PRECISION)", "float8"), (r"\bBIT\b", "boolean"), (r"\bNVARCHAR", "varchar")]
LONG_ROWS = (r" STORAGE\(USING LONG ROW\)", "")
# A catalog's answer. A test makes a column of one of the product's own types by a domain of that name.
COLUMNS = """SELECT attname, CASE WHEN typname = 'numeric' AND atttypmod < 0 THEN 'FLOATING DECIMAL'
    WHEN typname = 'float8' THEN '{double}' WHEN typname = 'timestamptz' THEN 'ZONED' ELSE typname END, ''
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    WHERE attrelid = to_regclass({table}) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
BY_SCHEMA = r"^SELECT column_name, CASE .* (?:owner|schema_name) = N?('.*') AND table_name = N?('.*') ORDER BY \w+$"
CATALOG = (BY_SCHEMA, COLUMNS.format(double="binary_double", table=r"quote_ident(\1) || '.' || quote_ident(\2)"))


def object_id(found):
    return "'" + re.sub(r"\[((?:[^]]|]])*)]", r'"\1"', found[1]) + "'"


SQL_SERVER_CATALOG = [
    (
        r"^SELECT name, CONCAT.* sys.columns WHERE object_id = OBJECT_ID\(N'(.*)'\) ORDER BY column_id",
        lambda found: COLUMNS.format(double="float", table=object_id(found)),
    ),
    (
        r"^SELECT name FROM sys.identity_columns WHERE object_id = OBJECT_ID\(N'(.*)'\)",
        lambda found: (
            f"SELECT attname FROM pg_attribute WHERE attrelid = to_regclass({object_id(found)}) AND attidentity <> ''"
        ),
    ),
    (r"^SELECT 1 FROM sys.databases.*", "SELECT 1 WHERE to_regclass('snapshots_are_off') IS NULL"),
    ("^SET TRANSACTION ISOLATION LEVEL SNAPSHOT", "SET default_transaction_isolation TO 'repeatable read'"),
]

AS_THE_DRIVER_SENDS = (
    r"(?si)((?:BEGIN;|(?:SAVEPOINT|RELEASE) \w+;|declare \S+ cursor (?:with hold )?for )*)"
    r"(.*?)((?:;fetch .*|;RELEASE .*)?)"
)

# For each product, the SQL that it would refuse, and then how its own SQL is written for PostgreSQL.
DIALECTS = {
    "greenplum": (
        ["MERGE INTO", "ON CONFLICT", "(?i)binary", "(?i)PRIMARY KEY.*appendonly"],
        [(r"(?i) WITH \(appendonly.*?\)", ""), (r" DISTRIBUTED (RANDOMLY|BY \(.*?\))", "")],
    ),
    "hologres": (
        ["MERGE INTO", "TEMP", "DISTRIBUTED", r"numeric\b(?!\()"],
        [("hg_experimental_enable_transaction", "hg.transaction")],
    ),
    "redshift": (
        ["^COPY", "standard_conforming", "bytea", "extra_float_digits TO 3", r"\b(uuid|json|text)\b"],
        [
            (r" DISTKEY \(.*?\)", ""),
            (r"varbyte\(\d+\)", "bytea"),
            (r"from_hex\(('\w*')\)", r"decode(\1, 'hex')"),
            ("^SET timezone", "SET standard_conforming_strings TO off; SET timezone"),
        ],
    ),
    "sqlserver": (
        [
            *OTHERS_PAGING[:2],
            "ADD COLUMN",
            "RENAME",
            r"^MERGE.*[^;]$",
            r"^CREATE TABLE \S+ AS",
            r"\b(DATE|TIMESTAMP) '",
            r"(?i)\(\s*WITH\b",
            r"(?is)FROM \(\s*SELECT (?!TOP)[^()]*ORDER BY(?:(?!OFFSET)[^()])*\) q",
        ],
        [
            *SQL_SERVER_CATALOG,
            (r"^EXEC sp_rename N'(.*)\.(.*)', N'(.*)', 'COLUMN'", r'ALTER TABLE \1 RENAME \2 TO "\3"'),
            (r"^EXEC sp_rename N'(.*)', N'(.*)'", r'ALTER TABLE \1 RENAME TO "\2"'),
            (r"'[^']*'|\[((?:[^]]|]])*)]", lambda found: f'"{found[1]}"' if found[1] else found[0]),
            (r"^SET (DATEFORMAT|XACT_ABORT|IDENTITY_INSERT).*", "SELECT"),
            (r"SELECT SCHEMA_NAME\(\)", SCHEMA),
            (r"NVARCHAR\(MAX\)", "text"),
            (r"\bN(?=')", ""),
            (r"CAST\(SWITCHOFFSET\((.*?), '\+00:00'\) AS DATETIME2\)", r"\1"),
            ("UNIQUEIDENTIFIER", "uuid"),
            ("DATETIME2", "timestamp"),
            ("DATETIMEOFFSET", "timestamptz"),
            TOP,
            TOP,
            STAGE_BY_INTO,
            *TYPES,
        ],
    ),
    "oracle": (
        [OTHERS_PAGING[0], OTHERS_PAGING[2], "ADD COLUMN", r"\) AS [a-z]\b", "BIGINT", r"\bVARCHAR\("],
        [
            (r"^ALTER SESSION.*", "SELECT"),
            CATALOG,
            (r"TO_CHAR\(([^,()]*)\)", r"regexp_replace(CAST(\1 AS text), '^(-?)0\\.', '\\1.')"),
            (r"SELECT SYS_CONTEXT.*", SCHEMA),
            (r"VARCHAR2\((\d+)( CHAR)?\)", r"varchar(\1)"),
            (r"\bNUMBER\(", "numeric("),
            ADD_IN_BRACKETS,
            *TYPES,
        ],
    ),
    "db2": (
        [OTHERS_PAGING[0], OTHERS_PAGING[2], "^ALTER TABLE.*RENAME TO", r"DECIMAL\(3[2-8]", "AS SELECT"],
        [(r"SELECT RTRIM\(CURRENT SCHEMA.*", SCHEMA), RENAME_TABLE, *TYPES],
    ),
    "dameng": (
        ["ADD COLUMN"],
        [(r"SELECT SYS_CONTEXT.*", SCHEMA), CATALOG, LONG_ROWS, ADD_IN_BRACKETS, *TYPES],
    ),
    "hana": (
        [*OTHERS_PAGING[1:], "ADD COLUMN", "^ALTER TABLE.*RENAME", "AS SELECT"],
        [
            ("SELECT CURRENT_SCHEMA FROM DUMMY", SCHEMA),
            CATALOG,
            ("CREATE COLUMN TABLE", "CREATE TABLE"),
            (r"\bN(?=')", ""),
            RENAME_TABLE,
            (r"^RENAME COLUMN (.*)\.(.*) TO", r"ALTER TABLE \1 RENAME \2 TO"),
            ADD_IN_BRACKETS,
            *TYPES,
        ],
    ),
    "sybaseiq": (
        [*OTHERS_PAGING[:2], "ADD COLUMN", "RENAME TO", "MERGE INTO"],
        [
            (r"^SET TEMPORARY OPTION.*", "SELECT"),
            ("SELECT CURRENT USER", SCHEMA),
            (r"^(ALTER TABLE .* RENAME) (?!.* TO )", r"\1 TO "),
            TOP,
            STAGE_BY_INTO,
            *TYPES,
        ],
    ),
    "gbase": (
        [*OTHERS_PAGING[1:], "MERGE INTO", "PRIMARY KEY"],
        [
            (r"`((?:[^`]|``)*)`", r'"\1"'),
            ("^SET time_zone.*", "SELECT"),
            (
                r"^UPDATE (\S+ t), (\S+ s) SET (.*) WHERE",
                lambda m: f"UPDATE {m[1]} SET {m[3].replace('t.', '')} FROM {m[2]} WHERE",
            ),
            (r"\bDATETIME\b", "timestamp"),
            *TYPES,
        ],
    ),
    "tdsql": (["RENAME"], []),
}


@contextlib.contextmanager
def serving(server):
    with server:
        server.daemon_threads = True
        server.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


def postgres_requests(stream, translate):
    (size,) = struct.unpack("!I", stream.read(4))
    yield struct.pack("!I", size) + stream.read(size - 4)
    while head := stream.read(5):
        body = stream.read(struct.unpack("!I", head[1:])[0] - 4)
        if head[:1] in b"QP":
            parts = body.split(b"\0", 2)
            place = int(head[:1] == b"P")
            parts[place] = translate(parts[place].decode()).encode()
            body = b"\0".join(parts)
        yield head[:1] + struct.pack("!I", len(body) + 4) + body


def mysql_requests(stream, translate):
    while head := stream.read(4):
        body = stream.read(int.from_bytes(head[:3], "little"))
        if head[3] == 0 and body[:1] == b"\3":
            body = b"\3" + translate(body[1:].decode()).encode()
        yield len(body).to_bytes(3, "little") + head[3:] + body


def relay(port, requests, translate):
    """Passes a protocol on to `port`, and keeps the SQL as it came in `heard`."""

    class Handler(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as behind, contextlib.suppress(OSError, struct.error):
                behind.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self.answer, args=[behind], daemon=True).start()
                try:
                    for request in requests(self.rfile, self.hear):
                        behind.sendall(request)
                finally:
                    behind.shutdown(socket.SHUT_RDWR)

        def hear(self, sql):
            server.heard.append(sql)
            return translate(sql)

        def answer(self, behind):
            with contextlib.suppress(OSError):
                while piece := behind.recv(1 << 16):
                    self.request.sendall(piece)
            with contextlib.suppress(OSError):
                self.request.shutdown(socket.SHUT_RDWR)

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    server.heard = []
    return serving(server)


def translator(product):
    refused, words = DIALECTS[product]

    def translate(sql):
        if re.search(r"pg_(catalog|class|type)", sql):  # The ODBC driver sends these queries itself.
            # Redshift's catalog has no columns for a late-binding view.
            return sql.replace("a.attnum > 0", "a.attnum > 0 AND c.relkind <> 'v'") if product == "redshift" else sql
        start, own, end = re.fullmatch(AS_THE_DRIVER_SENDS, sql).groups()
        if found := next((pattern for pattern in refused if re.search(pattern, re.sub("'[^']*'", "''", own))), None):
            return f'SELECT "{product} refuses {found.replace('"', "")}" FROM nowhere_{product}'
        for pattern, replacement in words:
            own = re.sub(pattern, replacement, own)
        return start + own + end

    return translate


def redshift_translator(database, files):
    """Also carries out a COPY from S3. `files` gives the file system of S3."""
    plain, counts = translator("redshift"), []
    options = r"DELIMITER '\|' ESCAPE NULL AS '(\w+)' TIMEFORMAT 'auto' COMPUPDATE OFF STATUPDATE OFF"

    def translate(sql):
        if sql == "SELECT pg_last_copy_count()":
            return f"SELECT {counts[-1]}"
        if not (
            found := re.fullmatch(
                rf"COPY (.*) FROM 's3://(.*)/' IAM_ROLE (?:default|'arn:.*?')(?: REGION \S+)? {options}", sql
            )
        ):
            return plain(sql)
        rows = [[]]
        for entry in files().get_file_info(pyarrow.fs.FileSelector(found[2])):
            text = files().open_input_stream(entry.path).read().decode()
            for field, ending in re.findall(r"(?s)((?:\\.|[^\\|\n])*)([|\n])", text):
                rows[-1].append(None if field == found[3] else re.sub(r"(?s)\\(.)", r"\1", field))
                rows += [[]] if ending == "\n" else []
        with (
            psycopg.connect(database.url) as connection,
            connection.cursor().copy(f"copy {found[1]} from stdin") as copy,
        ):
            for row in rows[:-1]:
                copy.write_row(row)
        counts.append(len(rows) - 1)
        return "SELECT"

    return translate


class Answering(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def answer(self, value, status=200, **headers):
        text = json.dumps(value).encode()
        self.send_response(status)
        for name, header in {"Content-Length": len(text), **headers}.items():
            self.send_header(name, header)
        self.end_headers()
        self.wfile.write(text)


def doris_translator(product):
    """Translates the SQL of Doris or StarRocks into that of MySQL."""
    doris = product == "doris"
    overwrite = r"^INSERT OVERWRITE " + "TABLE " * doris + r"(`\w+`) (\(.*?\)) (SELECT .*)"
    swap = r"^ALTER TABLE (`\w+`) " + (
        r"REPLACE WITH TABLE (`\w+`) PROPERTIES \('swap' = 'false'\)" if doris else r"SWAP WITH (`\w+`)"
    )

    replicas = {}

    def translate(sql, database):
        if sql.startswith("SET time_zone"):
            return (
                "SET time_zone = '+00:00', sql_mode = '', sql_safe_updates = 0, sql_select_limit = 99999, names utf8mb4"
            )
        if sql == "SELECT current_version()":
            return "SELECT '3.3.5-6d81f75'"
        if found := re.match(r"SHOW CREATE TABLE (`\w+`)", sql):
            return f"""SELECT 't', 'CREATE TABLE t () PROPERTIES ({replicas.get(found[1], "")})'"""
        if found := re.match(r"CREATE TABLE (`\w+`) \(`\w+` (\w+)", sql):
            replicas[found[1]] = "".join(re.findall(r'"replication_num" = "\d"', sql))
            if found[2] == "DOUBLE":
                return "SELECT `The first column cannot be DOUBLE`"
        if found := re.match(r"ALTER TABLE (`\w+`) RENAME (`\w+`)", sql):
            replicas[found[2]] = replicas.get(found[1], "")
        if found := re.match(r"INSERT INTO (`\w+`) \((.*?), `__DORIS_DELETE_SIGN__`\) (SELECT .*)", sql):
            assert doris
            table, columns, select = found.groups()
            database(f"create table signed as with q ({columns}, sign) as ({select}) select * from q")
            database(f"replace into {table} ({columns}) select {columns} from signed")
            same = " and ".join(f"s.{name} <=> {table}.{name}" for name in columns.split(", "))
            database(f"delete from {table} where exists (select 1 from signed s where sign = 1 and {same})")
            return "DROP TABLE signed"
        if found := re.match(overwrite, sql):
            table, columns, select = found.groups()
            database(f"create temporary table next like {table}", f"insert into next {columns} {select}")
            database(f"delete from {table}", f"insert into {table} select * from next", "drop temporary table next")
            return "DO 0"
        if found := re.match(swap, sql):
            table, stage = found.groups()
            database(f"rename table {table} to between_them, {stage} to {table}, between_them to {stage}")
            return f"DROP TABLE {stage}" if doris else "DO 0"
        if found := re.match(
            r"(CREATE TABLE .*?)\) (?:(\w+) KEY (\(.*?\)) )?DISTRIBUTED BY (HASH \(.*?\)|RANDOM)(.*)", sql
        ):
            assert found[2] in {None, "DUPLICATE", "UNIQUE" if doris else "PRIMARY"}
            sql = found[1] + (f", PRIMARY KEY {found[3]})" if found[2] in {"UNIQUE", "PRIMARY"} else ")")
        if doris:
            sql = re.sub(r"(RENAME COLUMN `\w+`) ", r"\1 TO ", sql)
        sql = re.sub(r"\bSTRING\b|VARCHAR\(1048576\)", "LONGTEXT", sql).replace("VARCHAR(65533)", "VARCHAR(500)")
        sql = re.sub(r"\bDATETIME\b(?!\()", "DATETIME(6)", sql).replace("INSERT INTO", "REPLACE INTO")
        # The catalog has MySQL's names for some types, and StarRocks' has no precision of times.
        listed = "column_type" if doris else "replace(column_type, 'datetime(6)', 'datetime')"
        listed = f"replace({listed}, 'decimal(39,0)', 'bigint(20) unsigned')"
        return sql.replace("column_name, column_type,", f"column_name, {listed},")

    return translate


def stream_load(database):
    """Imitates a Stream Load frontend, which sends each load on to a backend at the same port."""

    class Handler(Answering):
        def do_PUT(self):
            body = self.body()
            server.heard.append((self.path, dict(self.headers)))
            if self.headers["Authorization"] != "Basic " + base64.b64encode(b"root:").decode():
                return self.answer({}, 401)
            if self.headers["Expect"] != "100-continue":
                return self.answer({"status": "FAILED", "msg": "There is no 100-continue header"})
            if not self.path.startswith("/backend"):
                return self.answer({}, 307, Location=f"http://root:@127.0.0.1:{server.port}/backend{self.path}?")
            if server.next_answer:
                return self.answer(server.next_answer)
            assert (self.headers["format"], self.headers["strip_outer_array"]) == ("json", "true")
            rows, table = json.loads(body), re.fullmatch(r"/backend/api/\w+/(\w+)/_stream_load", self.path)[1]
            names = ", ".join(f"`{name}`" for name in rows[0])
            sql = f"insert into `{table}` ({names}) values ({', '.join(['%s'] * len(rows[0]))})"
            database.connection.cursor().executemany(sql, [list(row.values()) for row in rows])
            return self.answer({"Status": "Success", "Message": "OK", "NumberLoadedRows": len(rows)})

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.heard, server.next_answer = [], None
    return serving(server)


def clickhouse_gateway(clickhouse):
    """Passes requests on to ClickHouse, and replaces `renames` in its answers. Once `fault` is set to some words and a
    loss, the next statement with those words loses its `request`, its `answer`, or the `rest` after its first comma."""

    class Handler(Answering):
        def do_POST(self):
            body, loss = self.body(), None
            server.heard.append(body.split(b"\n")[0].decode())
            if server.fault and server.fault[0] in server.heard[-1]:
                loss, server.fault = server.fault[1], None
            status, answer = (
                (0, b"") if loss == "request" else self.pass_on(body.split(b",")[0] if loss == "rest" else body)
            )
            if loss:
                self.close_connection = True
                return
            for old, new in server.renames.items():
                answer = answer.replace(old, new)
            self.send_response(status)
            self.send_header("Content-Length", len(answer))
            self.end_headers()
            self.wfile.write(answer)

        def pass_on(self, body):
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            try:
                return 200, opener.open(f"http://127.0.0.1:{clickhouse.port}{self.path}", body).read()
            except urllib.error.HTTPError as error:
                return error.code, error.read()

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.heard, server.fault, server.renames = [], None, {}
    return serving(server)


def is_signed(handler, body):
    """Whether the request is correctly signed, by AWS Signature Version 4."""
    found = re.fullmatch(
        r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)",
        handler.headers["Authorization"],
    )
    access_key, scope, names, signature = found.groups()
    headers = "".join(f"{name}:{handler.headers[name]}\n" for name in names.split(";"))
    request = f"POST\n/\n\n{headers}\n{names}\n{hashlib.sha256(body).hexdigest()}"
    text = f"AWS4-HMAC-SHA256\n{handler.headers['X-Amz-Date']}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
    key = ("AWS4" + SECRET_KEY).encode()
    for part in [*scope.split("/"), text]:
        key = hmac.digest(key, part.encode(), "sha256")
    return access_key == ACCESS_KEY and "/eu-west-1/athena/" in scope and key.hex() == signature


ATHENA_COLUMNS = """select attname, regexp_replace(replace(replace(replace(replace(format_type(atttypid, atttypmod),
    'character varying', 'varchar'), 'numeric', 'decimal'), 'double precision', 'double'), 'bytea', 'varbinary'),
    '^timestamp.*', 'timestamp(6)'), col_description(attrelid, attnum)
    from pg_attribute where attrelid = to_regclass(quote_ident(\\1)) and attnum > 0 order by attnum"""
ATHENA_WORDS = [
    (r"^SELECT column_name.*table_name = (lower\(.*\)) ORDER.*", ATHENA_COLUMNS),
    (r"^SELECT table_schema.*", "select 'shop', tablename from pg_tables where schemaname = 'public'"),
    (r" LOCATION 's3://.*/' TBLPROPERTIES \('table_type' = 'ICEBERG', 'format' = 'parquet'\)", ""),
    (r" WITH \(table_type = 'ICEBERG', is_external = false, location = 's3://.*?/'\)", ""),
    (r"ADD COLUMNS \((.*)\)", r"ADD COLUMN \1"),
    (r"CHANGE COLUMN (\S+) (\S+) .*", r"RENAME \1 TO \2"),
    (r"`shop`\.", ""),
    (r"`((?:[^`]|``)*)`", r'"\1"'),
    (r"from_hex\((\w+)\)", r"decode(\1, 'hex')"),
    (r" string\b", " varchar"),
    (r" double\b(?! p)", " double precision"),
    (r" (var)?binary\b(?!')", " bytea"),
]


def athena(database, files):
    """Imitates Athena. Results come two rows at a time, and the first call of all is throttled."""

    def run(sql):
        if re.match(r"(CREATE TABLE \S+ \(|ALTER TABLE|DROP TABLE)", sql) and '"' in re.sub("'.*?'", "", sql):
            raise ValueError("line 1:8: mismatched input '\"'. DDL takes backquotes")
        comments = re.findall(r"(`\w+`) \w+ COMMENT ('.*?')", sql)
        sql = re.sub(r" COMMENT '.*?'", "", sql)
        if external := re.fullmatch(r"CREATE EXTERNAL TABLE `(\w+)` (.*) STORED AS PARQUET LOCATION 's3://(.*)/'", sql):
            database(f"create table {external[1]} {external[2].replace('string', 'text')}")
            with database.connection.cursor().copy(f"copy {external[1]} from stdin") as copy:
                for row in pyarrow.parquet.read_table(external[3], filesystem=files).to_pylist():
                    copy.write_row(list(row.values()))
            return [], []
        if shown := re.fullmatch(r"SHOW CREATE TABLE `(\w+)`", sql):
            return [], [[b"CREATE TABLE t ("], [b"x int)"], [f"PARTITIONED BY (`{partitions[shown[1]]}`)".encode()]]
        if parted := re.fullmatch(r"(CREATE TABLE `(\w+)` .*) PARTITIONED BY \((\w+)\)(.*)", sql):
            partitions[parted[2]], sql = parted[3], parted[1] + parted[4]
        if renamed := re.fullmatch(r"ALTER TABLE `(\w+)` RENAME TO `(\w+)`", sql):
            partitions[renamed[2]] = partitions.get(renamed[1])
        if (insert := re.fullmatch(r'INSERT INTO "(\w+)" (\(.*?\)) (SELECT .*)', sql)) and partitions.get(insert[1]):
            counted = database.execute(f'select distinct "{partitions[insert[1]]}" from ({insert[3]}) q {insert[2]}')
            if counted.rowcount > 100:
                raise ValueError("ICEBERG_TOO_MANY_OPEN_PARTITIONS: Exceeded limit of 100 open writers for partitions")
        if server.keeps_milliseconds:
            sql = re.sub(r"(CAST\(c\d+ AS timestamp)\(6\)", r"\1(3)", sql)
        for pattern, replacement in ATHENA_WORDS:
            sql = re.sub(pattern, replacement, sql)
        result = database.execute(sql).pgresult
        for column, comment in comments:
            database(f"comment on column {sql.split()[2]}.{column.strip('`')} is {comment}")
        kinds = {
            16: "boolean",
            17: "varbinary",
            20: "bigint",
            23: "integer",
            701: "double",
            1082: "date",
            1114: "timestamp",
        }
        columns = [
            {"Name": result.fname(i).decode(), "Type": kinds.get(result.ftype(i), "varchar")}
            for i in range(result.nfields)
        ]
        rows = [[result.get_value(row, i) for i in range(result.nfields)] for row in range(result.ntuples)]
        return columns, [[column["Name"].encode() for column in columns], *rows]

    def page(query, start):
        columns, rows = query["result"]
        data = [
            {"Data": [{} if cell is None else {"VarCharValue": cell.decode()} for cell in row]}
            for row in rows[start : start + 2]
        ]
        answer = {"ResultSet": {"Rows": data, "ResultSetMetadata": {"ColumnInfo": columns}}}
        return answer | ({"NextToken": str(start + 2)} if start + 2 < len(rows) else {})

    class Handler(Answering):
        def do_POST(self):
            body = self.body()
            action, request = self.headers["X-Amz-Target"].removeprefix("AmazonAthena."), json.loads(body)
            server.heard.append((action, request))
            if not is_signed(self, body) or self.headers["Content-Type"] != "application/x-amz-json-1.1":
                return self.answer(
                    {"__type": "com.amazon.coral.service#InvalidSignatureException", "message": str(self.headers)}, 403
                )
            if len(server.heard) == 1:
                return self.answer({"__type": "TooManyRequestsException", "Message": "Rate exceeded"}, 400)
            if action == "StartQueryExecution":
                assert 32 <= len(request["ClientRequestToken"]) <= 128
                query = queries[name := str(uuid.uuid4())] = {"State": "RUNNING"}
                try:
                    if "endless" not in request["QueryString"] or "1 = 0" in request["QueryString"]:
                        query |= {"result": run(request["QueryString"]), "State": "SUCCEEDED"}
                except Exception as error:
                    query |= {"State": "FAILED", "StateChangeReason": str(error)}
                return self.answer({"QueryExecutionId": name})
            query = queries[request["QueryExecutionId"]]
            if action == "GetQueryResults":
                return self.answer(page(query, int(request.get("NextToken", 0))))
            return self.answer({"QueryExecution": {"Status": {key: query[key] for key in query if key != "result"}}})

    queries, partitions = {}, {}
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.heard, server.keeps_milliseconds = [], False
    return serving(server)


def kylin(database):
    """Imitates Kylin's REST interface, for the user ADMIN with the password KYLIN. `more` is added to each result, and
    with `wraps` the answers have the form of version 5."""
    kinds = {16: 16, 20: -5, 23: 4, 701: 8, 1082: 91, 1114: 93, 1700: 3}

    def query(request):
        assert (request["project"], request["acceptPartial"]) == ("shop", False)
        try:
            result = database.execute(request["sql"]).pgresult
        except psycopg.Error as error:
            return {"isException": True, "exceptionMessage": str(error), "results": None, "columnMetas": None}
        fields = range(result.nfields)
        columns = [{"label": result.fname(i).decode(), "columnType": kinds.get(result.ftype(i), 12)} for i in fields]
        cells = [[result.get_value(row, i) for i in fields] for row in range(result.ntuples)]
        rows = [[None if cell is None else cell.decode() for cell in row] for row in cells]
        return {"columnMetas": columns, "results": rows, "isException": False, "partial": False, **server.more}

    class Handler(Answering):
        def give(self, answer):
            if self.headers["Authorization"] != "Basic " + base64.b64encode(b"ADMIN:KYLIN").decode():
                return self.answer({}, 401)
            return self.answer({"code": "000", "data": answer, "msg": ""} if server.wraps else answer)

        def do_GET(self):
            assert self.path == "/kylin/api/tables_and_columns?project=shop"
            tables = database.execute("select schemaname, tablename from pg_tables where schemaname !~ '^(pg_|inf)'")
            self.give([{"table_SCHEM": schema, "table_NAME": name} for schema, name in tables])

        def do_POST(self):
            assert self.path == "/kylin/api/query"
            server.heard.append((request := json.loads(self.body()))["sql"])
            self.give(query(request))

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.heard, server.more, server.wraps = [], {}, False
    return serving(server)
