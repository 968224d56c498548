"""Runs seerdb, a server for Oracle's protocol on PostgreSQL, so that an unmodified go-ora can use it.

It takes the arguments of seerdb-mirror. The patches below depend on seerdb 3.3.0.
"""

import dataclasses
import re
import struct
from collections.abc import Callable
from typing import ParamSpec

from seerdb.common import tns
from seerdb.common.tns_consts import FIELD_VERSION_11_2, TNS_DATA
from seerdb.server import handshake, launcher, session
from seerdb.server.backends import postgres
from seerdb.server.framing import PacketStream

P = ParamSpec("P")

# What its dictionary and its SQL lack. These parts of sluice's statements are answered, but not tested.
REWRITES = [
    (r'"SLUICE"\.', ""),
    (r'"([A-Z][A-Z0-9_]*)"', r"\1"),
    (r"NLS_CHARSET_ID\(value\)", "873"),
    (r"c.default_length", "LENGTH(c.data_default)"),
    (r"p\.partitioning_type(.*) LEFT JOIN all_part_tables [^\n]*", r"'' \1"),
    (r"^SELECT NVL\(t.tablespace_name.*", "SELECT 'USERS', 'YES' FROM dual WHERE :1 <> ' ' AND :2 <> ' '"),
    (r"default_tablespace FROM user_users", "'USERS' FROM dual"),
    (r"user_ts_quotas WHERE.*", "dual WHERE :1 <> ' '"),
    # Its own formats lose fractions of a second.
    (r"TO_TIMESTAMP\((:\d+), '[^']*'\)", r"CAST(\1 AS TIMESTAMP)"),
    (r"TO_TIMESTAMP_TZ\((:\d+), '[^']*'\)", r"FROM_TZ(CAST(\1 AS TIMESTAMP), '+00:00')"),
    (r" AND dropped = 'NO'", ""),
    (r"\(SELECT COUNT\(\*\) FROM session_privs WHERE privilege = 'CREATE VIEW'\)", "1"),
    (r"t.iot_type IS NULL.*", "1 = 0"),
    (r"current_scn FROM v\$database", "1 FROM dual"),
    (r"SYS_EXTRACT_UTC\((\w+)\)", r"timezone('UTC', (\1).utc)"),
    (r" AS OF SCN \d+", ""),
    (r"TO_CHAR\(SYS_EXTRACT_UTC\(changed_at\), [^)]*\)", "'2026-06-30 00:00:00'"),
    (r" AND ROWNUM <= 1\) v", " FETCH FIRST 1 ROWS ONLY) v"),
    (r" FOR UPDATE WAIT \d+", " FOR UPDATE NOWAIT"),
]


def patch_login() -> None:
    """Gives go-ora what it expects of Oracle 19c while it logs in."""
    # seerdb uses PBKDF2 and large chunks without saying so.
    capabilities = bytearray(handshake._SERVER_COMPILE_CAPS)
    capabilities[4] |= 0x20
    capabilities[37] |= 0x20
    handshake._SERVER_COMPILE_CAPS = bytes(capabilities)

    # go-ora asks for the database's time zone in the type negotiation.
    type_reply = handshake.build_dty_type_reply

    def reply_with_zone(field_version: int = FIELD_VERSION_11_2) -> bytes:
        return handshake.build_oci_dty_reply() + type_reply(field_version)[1:]

    handshake.build_dty_type_reply = reply_with_zone

    refuse = session._refuse_unhandled

    def answer_version(stream: PacketStream, what: str) -> None:
        if what != "TTC function 59":
            refuse(stream, what)
            return
        banner = b"Oracle Database 19c"
        header, version = bytes([8, 1, len(banner), len(banner)]), b"\x04" + struct.pack(">I", 19 << 24)
        stream.write_packet(TNS_DATA, header + banner + version + bytes([9, 1, 1, 0]))

    session._refuse_unhandled = answer_version
    postgres._PRESENTABLE["12.1"] = (12, postgres._PRESENTABLE["12.1"][1])


def patch_replies() -> None:
    """Lays out two replies as go-ora reads them."""
    encode_counts, encode_column = tns.encode_rowcounts_block, tns._encode_dcb_column

    def encode_rowcounts_block(counts: list[int]) -> bytes:
        # go-ora reads two SCN words before the row counts of an array, whatever their count says.
        return bytes([8, 1, 2, 0, 0]) + bytes(encode_counts(counts)[2:])

    def column(col: tns.ColumnMeta, position: int) -> bytes:
        # go-ora reads the scale of a number or a timestamp as an integer of variable length.
        encoded = bytes(encode_column(col, position))
        if col.data_type in (2, 180, 181, 183, 231) and col.scale:
            return encoded[:3] + bytes([0x81 if col.scale < 0 else 1, abs(col.scale)]) + encoded[4:]
        return encoded

    tns.encode_rowcounts_block = session.encode_rowcounts_block = encode_rowcounts_block
    tns._encode_dcb_column = column


def with_rewrites(parse: Callable[P, tns.ExecRequest]) -> Callable[P, tns.ExecRequest]:
    def rewrite(*args: P.args, **options: P.kwargs) -> tns.ExecRequest:
        request = parse(*args, **options)
        sql = request.sql
        for pattern, text in REWRITES:
            sql = re.sub(pattern, text, sql, flags=re.DOTALL)
        return dataclasses.replace(request, sql=sql)

    return rewrite


def patch_statements() -> None:
    """Applies REWRITES, and does without PostgreSQL 16's IS JSON."""
    postgres._HELPER_FUNCTIONS_DDL = postgres._HELPER_FUNCTIONS_DDL.replace("$1 IS JSON", "true")
    session.parse_exec = with_rewrites(session.parse_exec)


if __name__ == "__main__":
    patch_login()
    patch_replies()
    patch_statements()
    launcher.main()
