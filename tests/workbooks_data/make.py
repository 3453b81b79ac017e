"""Makes the workbooks in this folder, each with another program.

It needs the packages openpyxl, XlsxWriter and msoffcrypto-tool, and LibreOffice as `soffice`.
"""

import shutil
import subprocess
import tempfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import xlsxwriter
from msoffcrypto.format.ooxml import OOXMLFile

FOLDER = Path(__file__).parent

HEADER = ["code", "whole", "fraction", "day", "moment", "clock", "length", "flag", "note"]


def moment(text: str) -> datetime:
    return datetime.fromisoformat(text)


ROWS: list[list[object]] = [
    ["007", 3.0, 0.1 + 0.2, date(2024, 2, 29), moment("2024-03-09 12:30:05"), time(9, 30),
     timedelta(hours=36, minutes=15), True, 'two\nlines, "é" \\n'],
    ["12", -123456789012, 1 / 3, date(1999, 12, 31), moment("2024-03-10 00:00:00"), time(23, 59, 59),
     timedelta(minutes=5), False, "#N/A"],
]  # fmt: skip


def with_openpyxl(name: str, *, counts_from_1904: bool = False, iso_dates: bool = False) -> None:
    book = openpyxl.Workbook(iso_dates=iso_dates)
    if counts_from_1904:
        book.epoch = moment("1904-01-01")
    book.worksheets[0].append(HEADER)
    for row in ROWS:
        book.worksheets[0].append(row)
    book.save(FOLDER / name)


def with_xlsxwriter(name: str) -> None:
    book = xlsxwriter.Workbook(FOLDER / name)
    sheet = book.add_worksheet()
    codes = {"day": "d mmm yyyy", "moment": "m/d/yy h:mm", "clock": "h:mm AM/PM", "length": "[h]:mm"}
    sheet.write_row(0, 0, HEADER)
    for row, values in enumerate(ROWS, 1):
        for column, value in enumerate(values):
            sheet.write(
                row, column, value, book.add_format({"num_format": codes.get(HEADER[column], "General")})
            )
    book.close()


def formulas_without_values(name: str) -> None:
    book = openpyxl.Workbook()
    book.worksheets[0].append(["item", "n", "twice"])
    for row in [("tea", 2, "=B2*2"), ("jam", 0, "=B3*2"), ("pie", 5, "=1/0")]:
        book.worksheets[0].append(row)
    book.save(FOLDER / name)


def with_libreoffice(source: str, name: str) -> None:
    extension = Path(name).suffix
    with tempfile.TemporaryDirectory() as folder:
        profile = f"-env:UserInstallation={Path(folder).as_uri()}/profile"
        convert = ["--convert-to", extension.lstrip("."), "--outdir", folder]
        subprocess.run(["soffice", profile, "--headless", *convert, FOLDER / source], check=True)
        shutil.copy(Path(folder, source).with_suffix(extension), FOLDER / name)


def with_password(source: str, name: str) -> None:
    with (FOLDER / source).open("rb") as plain, (FOLDER / name).open("wb") as output:
        OOXMLFile(plain).encrypt("secret", output)


def main() -> None:
    with_openpyxl("types-openpyxl.xlsx")
    with_openpyxl("types-1904.xlsx", counts_from_1904=True)
    with_openpyxl("types-iso.xlsx", iso_dates=True)
    with_xlsxwriter("types-xlsxwriter.xlsx")
    for extension in ["xlsx", "xls", "ods"]:
        with_libreoffice("types-openpyxl.xlsx", f"types-libreoffice.{extension}")
    formulas_without_values("formulas-openpyxl.xlsx")
    with_libreoffice("formulas-openpyxl.xlsx", "formulas-libreoffice.xlsx")
    with_password("types-openpyxl.xlsx", "password.xlsx")


if __name__ == "__main__":
    main()
