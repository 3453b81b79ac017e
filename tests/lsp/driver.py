"""Drives `mrflow lsp` as an editor does. In a script, `‸` marks the cursor."""

import asyncio
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from lsprotocol import types
from pytest_lsp import LanguageClient

MRFLOW = str(Path(os.environ.get("MRFLOW", Path(__file__).parents[2] / "target/debug/mrflow")).resolve())
WAIT_SECONDS = 20
LINE_BREAK = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")


def position_at_end(text: str) -> types.Position:
    lines = LINE_BREAK.split(text)
    return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)


def offset_of(text: str, position: types.Position) -> int:
    lines = LINE_BREAK.split(text)
    before = lines[position.line].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le")
    return len("".join(lines[: position.line]) + before)


def text_in(text: str, part: types.Range) -> str:
    return text[offset_of(text, part.start) : offset_of(text, part.end)]


def apply_edits(text: str, edits: Sequence[types.TextEdit]) -> str:
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        start, end = offset_of(text, edit.range.start), offset_of(text, edit.range.end)
        text = text[:start] + edit.new_text + text[end:]
    return text


class Script:
    """A text that is open in the editor."""

    def __init__(self, client: LanguageClient, uri: str, marked: str) -> None:
        self.client = client
        self.uri = uri
        self.id = types.TextDocumentIdentifier(uri)
        self.text = marked.replace("‸", "")
        self.cursor = position_at_end(marked.partition("‸")[0])
        self.version = 1
        client.diagnostics.pop(uri, None)
        item = types.TextDocumentItem(uri, "mrflow", self.version, self.text)
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def replace(self, old: str, new: str) -> None:
        """Sends only the part that changes."""
        before, found, after = self.text.partition(old)
        assert found
        part = types.Range(position_at_end(before), position_at_end(before + old))
        self.text = before + new + after
        self.version += 1
        self.client.diagnostics.pop(self.uri, None)
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(self.version, self.uri),
                [types.TextDocumentContentChangePartial(part, new)],
            )
        )

    def close(self) -> None:
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.id))

    async def diagnostics(
        self, until: Callable[[Sequence[types.Diagnostic]], object] = lambda _: True
    ) -> Sequence[types.Diagnostic]:
        """Waits for diagnostics that have come since the last change, and that pass a test."""
        async with asyncio.timeout(WAIT_SECONDS):
            while (found := self.client.diagnostics.get(self.uri)) is None or not until(found):
                await asyncio.sleep(0.005)
        return found

    async def completions(self) -> dict[str, str]:
        """Each label, with the text that choosing it would give."""
        params = types.CompletionParams(self.id, self.cursor)
        answer = await self.client.text_document_completion_async(params)
        assert isinstance(answer, types.CompletionList)
        results = {}
        for item in answer.items:
            assert isinstance(item.text_edit, types.TextEdit)
            results[item.label] = apply_edits(self.text, [item.text_edit])
        return results

    async def hover(self) -> str:
        answer = await self.client.text_document_hover_async(types.HoverParams(self.id, self.cursor))
        if answer is None:
            return ""
        assert isinstance(answer.contents, types.MarkupContent)
        return answer.contents.value

    async def definition(self) -> types.Location:
        params = types.DefinitionParams(self.id, self.cursor)
        answer = await self.client.text_document_definition_async(params)
        assert isinstance(answer, types.Location)
        return answer

    async def rename(self, name: str) -> dict[str, Sequence[types.TextEdit]]:
        answer = await self.client.text_document_rename_async(types.RenameParams(self.id, self.cursor, name))
        assert answer is not None and answer.changes is not None
        return dict(answer.changes)

    async def format(self) -> Sequence[types.TextEdit] | None:
        params = types.DocumentFormattingParams(self.id, types.FormattingOptions(8, False))
        return await self.client.text_document_formatting_async(params)
