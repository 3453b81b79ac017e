"""Tests each feature of `mrflow lsp` with a real client. `MRFLOW` may name the program."""

import gzip
import os
import subprocess
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import pytest
import pytest_lsp
from driver import MRFLOW, WAIT_SECONDS, Script, apply_edits, text_in
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

SALES = 'load "data/sales.csv"'
USE = 'use "../lib/clean.mr"'
SERVER = ClientServerConfig(server_command=[MRFLOW, "lsp", "--stdio"])
LIBRARY = """\
# Keeps the rows whose field is <b>large</b>. ```
fn big(rows, field, limit) = rows | where field >= limit
"""


@pytest.fixture
def project(tmp_path: Path) -> Path:
    root = tmp_path / "my project 100% 数据"
    for name, text in {
        "data/sales.csv": "city,quantity,Order Date\nOslo,2,2024-01-01\nRome,5,2024-01-02\n",
        "lib/clean.mr": LIBRARY,
        "jobs/near.csv": "left,right\n1,2\n",
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


@pytest_lsp.fixture(config=SERVER)  # type: ignore[untyped-decorator]
async def client(lsp_client: LanguageClient, project: Path) -> AsyncIterator[None]:
    capabilities = client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(types.InitializeParams(capabilities, root_uri=project.as_uri()))
    yield
    await lsp_client.shutdown_session()


def job(client: LanguageClient, project: Path, marked: str) -> Script:
    return Script(client, (project / "jobs/job.mr").as_uri(), marked)


def errors(found: Sequence[types.Diagnostic]) -> list[types.Diagnostic]:
    return [one for one in found if one.severity == types.DiagnosticSeverity.Error]


async def test_diagnostics_follow_the_typing(client: LanguageClient, project: Path) -> None:
    text = f'let 单位 = "😀"\r\n{SALES} | where "😀é" != citty\r\n{SALES} | wher x\r\n'
    script = job(client, project, text)
    unused, field, stage = await script.diagnostics()
    assert text_in(text, unused.range) == "单位" and types.DiagnosticTag.Unnecessary in (unused.tags or [])
    assert text_in(text, field.range) == "citty" and "did you mean `city`" in str(field.message)
    assert stage.range.start.line == 2 and stage.severity == types.DiagnosticSeverity.Error

    script.replace("citty", "city")
    script.replace("wher x", "count")
    await script.diagnostics(until=lambda found: [one.code for one in found] == ["unused-let"])
    script.close()
    await script.diagnostics(until=lambda found: not found)


async def test_diagnostics_follow_libraries_and_data(client: LanguageClient, project: Path) -> None:
    script = job(client, project, f"{USE}\n{SALES} | big(quantity, 3)\n")
    assert not await script.diagnostics()

    path = project / "lib/clean.mr"
    library = Script(client, path.as_uri(), LIBRARY)
    library.replace("field >=", "price >=")
    (error,) = await script.diagnostics(until=errors)
    assert text_in(script.text, error.range) == "big(quantity, 3)"
    (cause,) = error.related_information or []
    assert cause.location.uri == library.uri and text_in(library.text, cause.location.range) == "price"
    library.close()
    await script.diagnostics(until=lambda found: not found)

    # The editor says nothing about these two changes.
    path.write_text(LIBRARY.replace("field >=", "price >="))
    await script.diagnostics(until=errors)
    (project / "data/sales.csv").write_text("quantity,price\n1,2\n")
    await script.diagnostics(until=lambda found: not found)


async def test_completion(client: LanguageClient, project: Path) -> None:
    broken = 'let a = (1 +\nload "absent" | where\n'
    for marked, label, expected in [
        (f"{SALES} | cou‸", "count", f"{SALES} | count"),
        (f"{USE} as c\n{SALES} | c.‸", "big", f"{USE} as c\n{SALES} | c.big"),
        ('"😀" + upp‸', "upper", '"😀" + upper'),
        (f"{broken}{SALES} | sum q‸ by\nfn (", "quantity", f"{broken}{SALES} | sum quantity by\nfn ("),
        (f"{SALES} | map `O‸`", "`Order Date`", f"{SALES} | map `Order Date`"),
        ('load "near.csv" | where ‸', "right", 'load "near.csv" | where right'),
        ('load "data/‸"', "sales.csv", SALES),
        ('use "../lib/‸', "clean.mr", USE),
        (f"{SALES} with hea‸", "header", f"{SALES} with header"),
    ]:
        assert (await job(client, project, marked).completions())[label] == expected


async def test_hover_agrees_with_explain(client: LanguageClient, project: Path) -> None:
    for stage, words in [("sum quantity by city", "keeps for"), ("reduce median(quantity)", "no combiner")]:
        script = job(client, project, f"{SALES} | ‸{stage}")
        command = [MRFLOW, "explain", "-e", script.text]
        explained = subprocess.check_output(command, cwd=project, text=True, timeout=WAIT_SECONDS)
        (verdict,) = [line for line in (await script.hover()).splitlines() if words in line]
        assert verdict in " ".join(explained.split())
    assert "city: auto\ncount: number" in await job(client, project, f"{SALES} | ‸count by city").hover()
    assert "half: float" in await job(client, project, f"{SALES} | set ‸half = quantity / 2").hover()

    own = await job(client, project, f"{USE}\n{SALES} | ‸big(quantity, 3)").hover()
    assert "````text\nKeeps the rows whose field is <b>large</b>. ```\n````" in own


async def test_definition_and_rename_across_files(client: LanguageClient, project: Path) -> None:
    other = project / "other job.mr"
    other_text = 'use "lib/clean.mr" as c\r\n["😀"] | c.big(line, "a")\r\n'
    other.write_bytes(other_text.encode("utf-16"))
    library = (project / "lib/clean.mr").as_uri()
    script = job(client, project, f"{USE}\n{SALES} | b‸ig(quantity, 3)")

    place = await script.definition()
    assert place.uri == library and text_in(LIBRARY, place.range) == "big"
    context = types.ReferenceContext(include_declaration=False)
    uses = await client.text_document_references_async(
        types.ReferenceParams(context, script.id, script.cursor)
    )
    assert {use.uri for use in uses or []} == {script.uri, other.as_uri()}

    prepare = types.PrepareRenameParams(script.id, script.cursor)
    name = await client.text_document_prepare_rename_async(prepare)
    assert isinstance(name, types.Range) and text_in(script.text, name) == "big"
    texts = {script.uri: script.text, library: LIBRARY, other.as_uri(): other_text}
    renamed = {uri: apply_edits(texts[uri], edits) for uri, edits in (await script.rename("large")).items()}
    assert renamed == {uri: text.replace("big", "large") for uri, text in texts.items()}
    with pytest.raises(JsonRpcException, match="built-in"):
        await script.rename("where")


async def test_formatting_agrees_with_fmt(client: LanguageClient, project: Path) -> None:
    script = job(client, project, "# é😀\nlet a=1\nlet b = 2\n[a,b]|count\n# end\n")
    command = [MRFLOW, "fmt", "-"]
    expected = subprocess.check_output(command, input=script.text, encoding="utf-8", timeout=WAIT_SECONDS)
    assert apply_edits(script.text, await script.format() or []) == expected != script.text
    assert not await job(client, project, expected).format()
    assert await job(client, project, "[1]|where").format() is None


async def test_a_text_that_is_in_no_file(client: LanguageClient) -> None:
    script = Script(
        client, "untitled:Untitled-1", f'use "lib/clean.mr"\nlet ‸n = 1\n{SALES} | big(quantity, n)'
    )
    assert not await script.diagnostics()
    assert list(await script.rename("least")) == [script.uri]


async def test_nothing_runs_and_nothing_waits(client: LanguageClient, project: Path) -> None:
    os.mkfifo(project / "pipe.csv")
    # If the server read to its end, it would find that this file is damaged.
    rows = b"".join(b'{"id": "%s"}\n' % os.urandom(500).hex().encode() for _ in range(10_000))
    (project / "large.jsonl.gz").write_bytes(gzip.compress(rows, 1)[:-100])
    marker = project / "ran"
    lines = [
        f'{SALES} | stream ["touch", "{marker}"] | map line | store "{project}/out"',
        f'{SALES} | stream mapper ["touch", "{marker}"] reducer ["cat"] | count',
        f'{SALES} | pivot count() on city | map Oslo | plot into "{project}/plot.svg"',
        f'try {SALES} else store "{project}/bad.jsonl" | count',
        'load "pipe.csv" | map a',
        'load "-" | map a',
        'load "/dev/zero" | map a',
        'load "large.jsonl.gz" | map id, late',
    ]
    before = sorted(project.rglob("*"))
    for line in lines:
        for cursor in [index + 2 for index, char in enumerate(line) if char == "|"] + [len(line)]:
            script = job(client, project, f"{line[:cursor]}‸{line[cursor:]}")
            await script.hover()
            await script.completions()
            assert not errors(await script.diagnostics()), line
    assert errors(await job(client, project, 'use "../pipe.csv"').diagnostics(until=bool))
    assert sorted(project.rglob("*")) == before

    # A run of the same line does leave its traces.
    subprocess.run(
        [MRFLOW, "run", "--no-history", "-e", lines[0]], cwd=project, check=True, timeout=WAIT_SECONDS
    )
    assert marker.exists() and (project / "out").exists()
